add_library(sluice_transports STATIC buffer.cpp inlet.cpp outlet.cpp parcels.cpp
    exchange.cpp fabric_transport.cpp open_fabric.cpp port.cpp)
set_target_properties(sluice_transports PROPERTIES UNITY_BUILD ON)
target_link_libraries(sluice_transports PRIVATE sluice_engine)

add_library(sluice_topology STATIC spare_cores.cpp topology.cpp)
set_target_properties(sluice_topology PROPERTIES UNITY_BUILD ON)
target_link_libraries(sluice_topology PUBLIC PkgConfig::hwloc PRIVATE fmt::fmt)
target_link_libraries(sluice_transports PUBLIC sluice_topology)

# These use MPI, so pmpi/ compiles them into the module of each family.
set(transport_mpi_sources hosts.cpp mpi_transport.cpp)
list(TRANSFORM transport_mpi_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(transport_mpi_sources ${transport_mpi_sources} PARENT_SCOPE)

if(SLUICE_WHEEL)
  return()
endif()

# A plugin implements fabric.h. Each is built where its library is found.
include(GNUInstallDirs)
function(sluice_fabric_plugin name library)
  add_library(sluice_${name} MODULE ${ARGN})
  set_target_properties(sluice_${name} PROPERTIES
      OUTPUT_NAME sluice-${name} INSTALL_RPATH_USE_LINK_PATH ON)
  target_link_libraries(sluice_${name} PRIVATE ${library})
  target_link_options(sluice_${name} PRIVATE
      LINKER:--version-script=${PROJECT_SOURCE_DIR}/transports/exports.map)
  install(TARGETS sluice_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

option(SLUICE_UCX "Build the UCX transport if UCX is found" ON)
pkg_check_modules(ucx QUIET IMPORTED_TARGET ucx>=1.13)
if(SLUICE_UCX AND ucx_FOUND)
  message(STATUS "UCX transport: UCX ${ucx_VERSION}")
  sluice_fabric_plugin(ucx PkgConfig::ucx ucx/ucx_fabric.cpp)
else()
  message(STATUS
    "UCX transport: not built (needs UCX 1.13 or later, with its headers, and SLUICE_UCX)")
endif()

add_subdirectory(ofi)
