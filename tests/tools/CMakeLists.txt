# NumPy writes the .npy files and judges the results. Debian's is not seen by every python3.
find_program(SLUICE_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

add_executable(write_patchwork write_patchwork.cpp)
target_link_libraries(write_patchwork PRIVATE sluice_io sluice_engine sluice_config)

set(environment SLUICE=$<TARGET_FILE:sluice_command> PATCHWORK=$<TARGET_FILE:write_patchwork>)
if(TARGET emulated_gpu)
  list(APPEND environment EMULATED_GPU=$<TARGET_FILE:emulated_gpu>)
endif()
foreach(mpi IN LISTS SLUICE_MPIS)
  string(TOUPPER ${mpi} name)
  list(APPEND environment LAUNCHER_${name}=${SLUICE_${mpi}_MPIEXEC})
endforeach()

foreach(suite files model run)
  add_test(NAME command.${suite}
           COMMAND ${SLUICE_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py)
  set_tests_properties(command.${suite} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()
