option(SLUICE_OFI "Build the libfabric transport if libfabric is found" ON)
if(SLUICE_OFI)
  pkg_check_modules(libfabric QUIET IMPORTED_TARGET libfabric>=1.9)
endif()
if(NOT SLUICE_OFI OR NOT libfabric_FOUND)
  message(STATUS "libfabric transport: not built (needs libfabric 1.9 and SLUICE_OFI)")
  return()
endif()
message(STATUS "libfabric transport: libfabric ${libfabric_VERSION}")

add_library(sluice_ofi MODULE plugin.cpp provider.cpp)
set_target_properties(sluice_ofi PROPERTIES OUTPUT_NAME sluice-ofi UNITY_BUILD ON
  INSTALL_RPATH_USE_LINK_PATH ON)
target_link_libraries(sluice_ofi PRIVATE PkgConfig::libfabric)

include(GNUInstallDirs)
install(TARGETS sluice_ofi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
