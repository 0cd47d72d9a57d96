add_executable(transports_test transports_test.cpp)
target_link_libraries(transports_test PRIVATE sluice_transports GTest::gtest_main)
target_compile_options(transports_test PRIVATE -O0)
add_test(NAME transports COMMAND transports_test)

add_executable(spare_cores_test spare_cores_test.cpp)
target_link_libraries(spare_cores_test PRIVATE sluice_topology GTest::gtest_main)
target_compile_options(spare_cores_test PRIVATE -O0)
target_compile_definitions(spare_cores_test PRIVATE
    MACHINE_XML="${CMAKE_CURRENT_SOURCE_DIR}/two-packages.xml")
add_test(NAME spare_cores COMMAND spare_cores_test)

# It finds the plugins in ../lib.
add_executable(contract_test contract_test.cpp ${PROJECT_SOURCE_DIR}/transports/mpi_transport.cpp)
target_link_libraries(contract_test PRIVATE sluice_transports mpi::${SLUICE_MPI} GTest::gtest)
target_compile_options(contract_test PRIVATE -Og)
set_target_properties(contract_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

# contract_test(name transport [NAME=VALUE...])
function(contract_test name transport)
  sluice_mpi_test(NAME transports.${name} MPI ${SLUICE_MPI} RANKS 2
                  SETTINGS SLUICE_MODE=off ${ARGN}
                  COMMAND $<TARGET_FILE:contract_test> ${transport})
endfunction()

contract_test(mpi mpi)
if(ucx IN_LIST SLUICE_FABRICS)
  contract_test(ucx-tcp ucx UCX_TLS=tcp,self)
  contract_test(ucx-shm ucx UCX_TLS=sm,self)
endif()
if(ofi IN_LIST SLUICE_FABRICS)
  contract_test(ofi-tcp ofi FI_PROVIDER=tcp)
endif()
if(SLUICE_OFI_SHM)
  contract_test(ofi-shm ofi FI_PROVIDER=shm)
endif()

if(SLUICE_SANITIZE)
  message(STATUS "Skipping the tests transports.jobs.*, which cannot run under a sanitizer")
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
list(JOIN SLUICE_FABRICS " " plugins)
foreach(mpi IN LISTS SLUICE_MPIS)
  add_executable(guest_${mpi} guest.c)
  target_link_libraries(guest_${mpi} PRIVATE test_mpi::${mpi})
  add_test(NAME transports.jobs.${mpi} COMMAND Python3::Interpreter -B -m unittest -v test_jobs
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment ${SLUICE_LAUNCHER_SETTINGS} FAMILY=${mpi} MPIEXEC=${SLUICE_${mpi}_MPIEXEC}
      LIBRARY=$<TARGET_FILE:sluice_loader> GUEST=$<TARGET_FILE:guest_${mpi}> "PLUGINS=${plugins}"
      OFI_SHM=${SLUICE_OFI_SHM})
  set_tests_properties(transports.jobs.${mpi} PROPERTIES
                       TIMEOUT 300 PROCESSORS 2 ENVIRONMENT "${environment}")
endforeach()
