# A user's project, which knows Sluice only as it is installed.
cmake_minimum_required(VERSION 3.22)
project(Consumer C)

find_package(Sluice 0.1 REQUIRED COMPONENTS engine preload OPTIONAL_COMPONENTS hdf5)
add_executable(round_trip round_trip.c)
target_link_libraries(round_trip PRIVATE Sluice::engine)
file(GENERATE OUTPUT preload.txt CONTENT $<TARGET_FILE:Sluice::preload>)

if(Sluice_hdf5_FOUND)
  add_executable(checkpoint ../../../examples/hdf5_checkpoint.c)
  target_link_libraries(checkpoint PRIVATE Sluice::hdf5 m)
endif()
