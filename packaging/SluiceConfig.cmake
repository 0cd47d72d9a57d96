# find_package(Sluice [COMPONENTS hdf5]) gives:
#   Sluice::engine    the C interface, sluice.h
#   Sluice::preload   libsluice.so, for LD_PRELOAD=$<TARGET_FILE:Sluice::preload>
#   Sluice::hdf5      the parallel HDF5 writer, sluice_hdf5.h; only with the component hdf5
include("${CMAKE_CURRENT_LIST_DIR}/SluiceTargets.cmake")

if("hdf5" IN_LIST Sluice_FIND_COMPONENTS
   AND EXISTS "${CMAKE_CURRENT_LIST_DIR}/SluiceHdf5Targets.cmake")
  find_package(MPI QUIET COMPONENTS C)
  if(MPI_C_FOUND)
    include("${CMAKE_CURRENT_LIST_DIR}/SluiceHdf5Targets.cmake")
  endif()
endif()

foreach(_sluice_part IN LISTS Sluice_FIND_COMPONENTS)
  if(TARGET Sluice::${_sluice_part})
    set(Sluice_${_sluice_part}_FOUND TRUE)
  elseif(Sluice_FIND_REQUIRED_${_sluice_part})
    set(Sluice_FOUND FALSE)
    string(CONCAT Sluice_NOT_FOUND_MESSAGE "The component ${_sluice_part} is absent. There are "
      "engine and preload, and hdf5 if Sluice was built with HDF5 and CMake finds MPI for C.")
  endif()
endforeach()
