# The parallel writer, libsluice-hdf5.so. Only rank 0 calls HDF5, so a serial one will do.
pkg_search_module(writer_hdf5 IMPORTED_TARGET hdf5-${SLUICE_MPI}>=1.10.3 hdf5-serial>=1.10.3
                  hdf5>=1.10.3)
if(NOT writer_hdf5_FOUND)
  message(STATUS "No HDF5 from 1.10.3 on: the parallel HDF5 writer is left out")
  return()
endif()

add_library(sluice_hdf5 SHARED
  box.cpp c_interface.cpp contents.cpp draft.cpp layout_driver.cpp local_field.cpp ranks.cpp
  region_writer.cpp space.cpp structures.cpp tiling.cpp write_file.cpp)
target_link_libraries(sluice_hdf5 PUBLIC mpi::${SLUICE_MPI}
  PRIVATE sluice_hdf5_chunk sluice_io fmt::fmt PkgConfig::writer_hdf5)
set(exports ${PROJECT_SOURCE_DIR}/engine/exports.map)
target_link_options(sluice_hdf5 PRIVATE "LINKER:--version-script=${exports}")
set_target_properties(sluice_hdf5 PROPERTIES OUTPUT_NAME sluice-hdf5 SOVERSION 0 UNITY_BUILD ON
  LINK_DEPENDS ${exports})

# For scripts/figures. Its baselines need a parallel HDF5.
if(writer_hdf5_MODULE_NAME STREQUAL hdf5-${SLUICE_MPI})
  add_executable(hdf5_write_bench benchmark.cpp)
  target_link_libraries(hdf5_write_bench PRIVATE
    sluice_hdf5 sluice_hdf5_chunk fmt::fmt PkgConfig::writer_hdf5)
endif()
