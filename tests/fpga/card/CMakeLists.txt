# With XILINX_XRT=${SLUICE_TEST_XRT}, the real XRT finds the simulated card. That folder also has
# simulated.xclbin, and others that make the card misbehave.
unset(SLUICE_TEST_XRT CACHE)

add_executable(fpga_card_test card_test.cpp)
target_compile_options(fpga_card_test PRIVATE -O0)
target_compile_definitions(fpga_card_test PRIVATE
  SLUICE_PLUGINS="$<TARGET_FILE_DIR:sluice_fpga_sim>")
target_link_libraries(fpga_card_test PRIVATE
  sluice_engine sluice_fpga_board GTest::gtest_main ${CMAKE_DL_LIBS})
add_dependencies(fpga_card_test sluice_fpga_sim)
gtest_discover_tests(fpga_card_test)

# XRT's classes for a device have no installed headers, so the driver takes them ready-made from
# XRT's own emulator. That ties it to one version.
if(TARGET sluice_fpga)
  find_library(XRT_EMULATOR libxrt_swemu.a HINTS ${XRT_INCLUDE_DIR}/../lib)
  file(REAL_PATH ${XRT_LIBRARY} xrt_file)
endif()
if(NOT TARGET sluice_fpga OR NOT XRT_EMULATOR OR NOT xrt_file MATCHES "\\.so\\.2\\.13\\.")
  return()
endif()

set(home ${PROJECT_BINARY_DIR}/tests/xrt)
set(SLUICE_TEST_XRT ${home} CACHE INTERNAL "")
file(MAKE_DIRECTORY ${home})

# What the driver does not define stays null.
set(objects device_pcie.cpp.o device_swemu.cxx.o system_pcie.cpp.o system_swemu.cxx.o)
add_custom_command(OUTPUT xrt_devices.o DEPENDS ${XRT_EMULATOR} BYPRODUCTS ${objects} VERBATIM
  COMMAND ${CMAKE_AR} x ${XRT_EMULATOR} ${objects}
  COMMAND ${CMAKE_LINKER} -r -o xrt_devices.o ${objects}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=*xcl* xrt_devices.o)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(kernel ${PROJECT_SOURCE_DIR}/fpga/vitis/kernel.xml)
add_custom_command(OUTPUT ${home}/simulated.xclbin DEPENDS write_xclbin.py ${kernel} VERBATIM
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/write_xclbin.py ${kernel} ${home}
          simulated stalling hanging misreading miswriting foreign)

add_library(simulated_xrt SHARED xrt_driver.cpp xrt_devices.o ${home}/simulated.xclbin)
set_target_properties(simulated_xrt PROPERTIES OUTPUT_NAME xrt_core SOVERSION 2
  LIBRARY_OUTPUT_DIRECTORY ${home}/lib)
target_compile_options(simulated_xrt PRIVATE -O0)
target_link_libraries(simulated_xrt PRIVATE sluice_fpga_board sluice_xrt)
add_dependencies(simulated_xrt sluice_fpga)

target_compile_definitions(fpga_card_test PRIVATE SLUICE_TEST_XRT="${home}")
add_dependencies(fpga_card_test simulated_xrt)
