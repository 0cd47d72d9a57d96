# A plain MPI program, which does not link to Sluice.
add_executable(stirred_heat stirred_heat.c)
target_link_libraries(stirred_heat PRIVATE mpi::${SLUICE_MPI} m)

if(TARGET sluice_hdf5)
  add_executable(hdf5_checkpoint hdf5_checkpoint.c)
  target_link_libraries(hdf5_checkpoint PRIVATE sluice_hdf5 m)
endif()
