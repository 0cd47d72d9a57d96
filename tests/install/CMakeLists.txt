# The test builds this against the installed tree. The target is for clang-tidy.
add_library(installed_round_trip OBJECT EXCLUDE_FROM_ALL consumer/round_trip.c)

if(NOT TARGET sluice_reference)
  message(STATUS "Skipping the tests of the installed tree, which need its manual pages")
  return()
endif()

set(environment ${SLUICE_LAUNCHER_SETTINGS} BUILD_FOLDER=${PROJECT_BINARY_DIR}
    LIBRARIES=${CMAKE_INSTALL_LIBDIR} LAUNCHER=${SLUICE_${SLUICE_MPI}_MPIEXEC})
add_test(NAME install COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_install.py)
set_tests_properties(install PROPERTIES TIMEOUT 300 ENVIRONMENT "${environment}")
