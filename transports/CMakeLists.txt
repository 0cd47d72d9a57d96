add_library(sluice_transports STATIC buffer.cpp inlet.cpp outlet.cpp parcels.cpp)
set_target_properties(sluice_transports PROPERTIES UNITY_BUILD ON)

add_library(sluice_topology STATIC spare_cores.cpp topology.cpp)
set_target_properties(sluice_topology PROPERTIES UNITY_BUILD ON)
target_link_libraries(sluice_topology PUBLIC PkgConfig::hwloc PRIVATE fmt::fmt)
target_link_libraries(sluice_transports PUBLIC sluice_topology)

# These use MPI, so pmpi/ compiles them into the module of each family.
set(transport_mpi_sources hosts.cpp mpi_transport.cpp)
list(TRANSFORM transport_mpi_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(transport_mpi_sources ${transport_mpi_sources} PARENT_SCOPE)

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

add_subdirectory(ofi)
