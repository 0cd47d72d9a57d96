find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(faulty_mpi MODULE faulty_mpi.c)
target_link_libraries(faulty_mpi PRIVATE mpi::${SLUICE_MPI})
set_target_properties(faulty_mpi PROPERTIES C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

foreach(suite benchmarks example scripts)
  add_test(NAME bench.${suite} COMMAND Python3::Interpreter -B -m unittest -v test_${suite}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(bench.${suite} PROPERTIES TIMEOUT 300 PROCESSORS 2
                       ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
