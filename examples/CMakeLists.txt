# Plain MPI programs: nothing here links to Sluice.
add_executable(stirred_heat stirred_heat.c)
target_link_libraries(stirred_heat PRIVATE mpi::${SLUICE_MPI} m)
