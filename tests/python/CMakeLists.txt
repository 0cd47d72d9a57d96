# Each test_*.py is one test. Debian's packages are not seen by every python3.
find_program(SLUICE_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

set(environment BUILD_FOLDER=${PROJECT_BINARY_DIR})
foreach(mpi IN LISTS SLUICE_MPIS)
  string(TOUPPER ${mpi} name)
  list(APPEND environment LAUNCHER_${name}=${SLUICE_${mpi}_MPIEXEC})
endforeach()

file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE ".*/test_(.*)\\.py$" "python.\\1" name ${suite})
  add_test(NAME ${name} COMMAND ${SLUICE_TEST_PYTHON} -B ${suite})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
endforeach()
