# The stored form of a chunk. It needs no HDF5.
add_library(sluice_hdf5_chunk STATIC chunk.cpp elements.cpp parameters.cpp rewrites.cpp)
target_compile_options(sluice_hdf5_chunk PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_link_libraries(sluice_hdf5_chunk PUBLIC sluice_engine PRIVATE fmt::fmt)
set_target_properties(sluice_hdf5_chunk PROPERTIES UNITY_BUILD ON)

option(SLUICE_HDF5 "Build the HDF5 filter and writer if HDF5 is found" ON)
if(NOT SLUICE_HDF5)
  message(STATUS "HDF5 filter and writer: not built (SLUICE_HDF5 is off)")
  return()
endif()

# The filter plugin takes only declarations from HDF5, so the headers of any variant serve.
find_path(SLUICE_HDF5_HEADERS H5PLextern.h HINTS ${HDF5_ROOT} ENV HDF5_ROOT
  PATH_SUFFIXES include hdf5/serial hdf5/${SLUICE_MPI})
if(SLUICE_HDF5_HEADERS)
  message(STATUS "Found HDF5 for the filter plugin: ${SLUICE_HDF5_HEADERS}")
  add_library(sluice_hdf5_filter MODULE dataset.cpp host.cpp plugin.cpp)
  # HDF5 loads every library in a folder of plugins, so this one has its own.
  set_target_properties(sluice_hdf5_filter PROPERTIES UNITY_BUILD ON
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/hdf5/plugin
    LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
  target_include_directories(sluice_hdf5_filter SYSTEM PRIVATE ${SLUICE_HDF5_HEADERS})
  target_link_libraries(sluice_hdf5_filter PRIVATE sluice_hdf5_chunk fmt::fmt ${CMAKE_DL_LIBS}
    $<TARGET_NAME_IF_EXISTS:mpi::${SLUICE_MPI}_headers>)
  target_link_options(sluice_hdf5_filter PRIVATE
    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugin.map")
  install(TARGETS sluice_hdf5_filter LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/hdf5/plugin)
  install(FILES ${PROJECT_SOURCE_DIR}/include/sluice_hdf5_filter.h TYPE INCLUDE)
else()
  message(STATUS "No HDF5 headers: the filter plugin is not built")
endif()

if(NOT SLUICE_WHEEL)
  add_subdirectory(writer)
endif()
