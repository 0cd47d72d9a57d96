# The stored form of a chunk. It needs no HDF5.
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
add_library(sluice_hdf5_chunk STATIC chunk.cpp elements.cpp parameters.cpp)
target_compile_options(sluice_hdf5_chunk PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_link_libraries(sluice_hdf5_chunk PUBLIC sluice_engine PRIVATE fmt::fmt PkgConfig::ISAL)
set_target_properties(sluice_hdf5_chunk PROPERTIES UNITY_BUILD ON)
