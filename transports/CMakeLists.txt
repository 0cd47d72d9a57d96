add_library(sluice_transports STATIC buffer.cpp inlet.cpp outlet.cpp parcels.cpp)
set_target_properties(sluice_transports PROPERTIES UNITY_BUILD ON)

# These use MPI, so pmpi/ compiles them into the module of each family.
set(transport_mpi_sources hosts.cpp mpi_transport.cpp)
list(TRANSFORM transport_mpi_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(transport_mpi_sources ${transport_mpi_sources} PARENT_SCOPE)
