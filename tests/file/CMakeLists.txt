find_program(SLUICE_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)

set(file_settings SLUICE_FILES=*.out "SLUICE_RULES=comm=exact mode=lossless")

function(file_program name mpi)
  add_executable(${name}_${mpi} ${name}.c)
  target_include_directories(${name}_${mpi} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_${mpi} PRIVATE test_mpi::${mpi} m ${ARGN})
endfunction()

# file_test(name mpi ranks program arguments [NAME=VALUE...])
function(file_test name mpi ranks program arguments)
  if(NOT mpi IN_LIST SLUICE_MPIS)
    return()
  endif()
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.${mpi})
  file(MAKE_DIRECTORY ${folder})
  sluice_mpi_test(NAME file.${name} MPI ${mpi} RANKS ${ranks} SETTINGS ${file_settings} ${ARGN}
                  COMMAND $<TARGET_FILE:${program}_${mpi}> ${folder} ${arguments})
endfunction()

# script_test(name script arguments [NAME=VALUE...]), for a script that launches jobs itself.
function(script_test name script arguments)
  add_test(NAME file.${name}
           COMMAND ${SLUICE_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${arguments})
  set_tests_properties(file.${name} PROPERTIES
                       TIMEOUT 300 PROCESSORS 2 ENVIRONMENT "${SLUICE_LAUNCHER_SETTINGS};${ARGN}")
  if(SLUICE_SANITIZE MATCHES "address")  # the scripts do not preload its runtime
    set_tests_properties(file.${name} PROPERTIES DISABLED ON)
  endif()
endfunction()

set(library $<TARGET_FILE:sluice_loader>)
foreach(mpi IN LISTS SLUICE_MPIS)
  file_program(file_calls ${mpi})
  file_program(file_faults ${mpi})
  file_program(crash_victim ${mpi})
  set(job ${SLUICE_${mpi}_MPIEXEC} ${library} $<TARGET_FILE:crash_victim_${mpi}>)
  script_test(kills.${mpi} kill_jobs.py "${job};--kills=2;--ranks=2")
endforeach()

file_test(lossy openmpi 3 file_calls 0.01 SLUICE_FILE_MODE=abs:0.01)
file_test(lossless-romio openmpi 2 file_calls 0 OMPI_MCA_io=^ompio)
file_test(lossy mpich 2 file_calls 0.01 SLUICE_FILE_MODE=abs:0.01)
file_test(multilevel openmpi 3 file_calls 0.01 SLUICE_FILE_MODE=abs:0.01 SLUICE_CODEC=multilevel)
if(SLUICE_HAS_ZFP)
  file_test(zfp mpich 2 file_calls 0.01 SLUICE_FILE_MODE=abs:0.01 SLUICE_CODEC=zfp)
endif()
file_test(faults openmpi 3 file_faults "")
file_test(faults mpich 1 file_faults "")

if(SLUICE_MPI STREQUAL openmpi AND NOT SLUICE_SANITIZE)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hosts)
  add_test(NAME file.hosts
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-hosts env LD_PRELOAD=${library} ${file_settings}
                   SLUICE_FILE_MODE=abs:0.01 SLUICE_LINK=10gbit $<TARGET_FILE:file_calls_openmpi>
                   ${CMAKE_CURRENT_BINARY_DIR}/hosts 0.01)
  set_tests_properties(file.hosts PROPERTIES TIMEOUT 300 PROCESSORS 2 SKIP_RETURN_CODE 77)
endif()

# Debian builds these libraries for Open MPI.
find_package(PkgConfig REQUIRED)
pkg_check_modules(test_hdf5 QUIET IMPORTED_TARGET hdf5-openmpi)
pkg_check_modules(test_pnetcdf QUIET IMPORTED_TARGET pnetcdf)
foreach(name hdf5 pnetcdf)
  if(NOT test_${name}_FOUND OR NOT "openmpi" IN_LIST SLUICE_MPIS)
    message(STATUS "Skipping the test file.${name}: there is no ${name} for Open MPI")
    continue()
  endif()
  file_program(${name}_program openmpi PkgConfig::test_${name})
  script_test(${name} test_libraries.py Libraries.test_${name}
              LAUNCHER=${SLUICE_openmpi_MPIEXEC} LIBRARY=${library}
              SLUICE=$<TARGET_FILE:sluice_command> PROGRAM=$<TARGET_FILE:${name}_program_openmpi>)
endforeach()
