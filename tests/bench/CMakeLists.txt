find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_library(faulty_mpi MODULE faulty_mpi.c)
target_link_libraries(faulty_mpi PRIVATE mpi::${SLUICE_MPI})
set_target_properties(faulty_mpi PROPERTIES C_VISIBILITY_PRESET default
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/lib)

# Where scripts/throttle looks for it before it compiles one.
pkg_check_modules(fuse3 QUIET IMPORTED_TARGET fuse3)
if(fuse3_FOUND)
  add_executable(throttled_folder ${PROJECT_SOURCE_DIR}/scripts/lib/throttled_folder.cpp)
  target_link_libraries(throttled_folder PRIVATE PkgConfig::fuse3)
  target_compile_options(throttled_folder PRIVATE -O1)
  set_target_properties(throttled_folder PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endif()

foreach(suite benchmarks example scripts)
  add_test(NAME bench.${suite} COMMAND Python3::Interpreter -B -m unittest -v test_${suite}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(bench.${suite} PROPERTIES TIMEOUT 300 PROCESSORS 2
                       ENVIRONMENT BUILD_DIR=${PROJECT_BINARY_DIR})
endforeach()
