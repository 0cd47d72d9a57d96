if(NOT TARGET sluice_fpga_sim)
  return()
endif()

# The test finds the failing card beside itself, and the simulator in ../lib.
set(folder ${PROJECT_BINARY_DIR}/failing-fpga)
add_library(failing_card MODULE failing_card.cpp)
set_target_properties(failing_card PROPERTIES
  OUTPUT_NAME sluice-fpga LIBRARY_OUTPUT_DIRECTORY ${folder})
target_link_libraries(failing_card PRIVATE sluice_engine)

add_executable(fpga_device_test device_test.cpp)
set_target_properties(fpga_device_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${folder})
target_link_libraries(fpga_device_test PRIVATE sluice_engine GTest::gtest_main)
add_dependencies(fpga_device_test failing_card sluice_fpga_sim)
gtest_discover_tests(fpga_device_test)

add_executable(fpga_mpi_test mpi_test.cpp ../../pmpi/support/job.cpp)
set_target_properties(fpga_mpi_test PROPERTIES UNITY_BUILD ON)
target_link_libraries(fpga_mpi_test PRIVATE mpi_test_support mpi::${SLUICE_MPI} GTest::gtest)
foreach(target failing_card fpga_device_test fpga_mpi_test)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

function(fpga_mpi_test name arguments)
  sluice_mpi_test(NAME fpga.${name} MPI ${SLUICE_MPI} RANKS 2
      SETTINGS SLUICE_POLICY=always SLUICE_MODE=abs:1e-3 SLUICE_FILE_MODE=abs:1e-3
               SLUICE_FILES=fpga-*.dat SLUICE_REPORT=${folder}/${name}.json ${ARGN}
      COMMAND $<TARGET_FILE:fpga_mpi_test> ${arguments})
endfunction()
fpga_mpi_test(simulator --decodes=0 SLUICE_DEVICE=fpga-sim SLUICE_CODEC=huffman)
if(SLUICE_TEST_XRT)
  fpga_mpi_test(xrt --decodes=1 SLUICE_DEVICE=fpga SLUICE_CODEC=pack SLUICE_FPGA_TIMEOUT=60
                XILINX_XRT=${SLUICE_TEST_XRT} SLUICE_XCLBIN=${SLUICE_TEST_XRT}/simulated.xclbin)
endif()
