add_executable(hdf5_space_test space_test.cpp ${PROJECT_SOURCE_DIR}/hdf5/writer/space.cpp)
target_link_libraries(hdf5_space_test PRIVATE GTest::gtest_main)
add_test(NAME hdf5.space COMMAND hdf5_space_test)

if(NOT TARGET sluice_hdf5 OR NOT TARGET sluice_hdf5_filter OR NOT SLUICE_MPI STREQUAL openmpi)
  message(STATUS "The HDF5 writer is not tested: that needs HDF5, and Open MPI for mpi4py")
  return()
endif()

# The system's Python is the one that has its packages.
find_program(SLUICE_SYSTEM_PYTHON python3 HINTS /usr/bin)
set(settings BUILD_DIR=${PROJECT_BINARY_DIR} HDF5_PLUGIN_PATH=$<TARGET_FILE_DIR:sluice_hdf5_filter>)

# The preload is set to round all that it can, and must not touch the writer's values.
sluice_mpi_test(NAME hdf5.writer MPI openmpi RANKS 4
  SETTINGS ${settings} SLUICE_MODE=abs:5 SLUICE_POLICY=always SLUICE_FILES=*.h5
           SLUICE_FILE_MODE=abs:5
  COMMAND ${SLUICE_SYSTEM_PYTHON} -B -m mpi4py ${CMAKE_CURRENT_SOURCE_DIR}/test_writer.py)

add_test(NAME hdf5.example
         COMMAND ${SLUICE_openmpi_MPIEXEC} -n 3 $<TARGET_FILE:hdf5_checkpoint> checkpoint.h5)
set_tests_properties(hdf5.example PROPERTIES TIMEOUT 300 PROCESSORS 2
  ENVIRONMENT "${SLUICE_LAUNCHER_SETTINGS}" PASS_REGULAR_EXPRESSION "holds 26.9 MB in [01]\\.")
