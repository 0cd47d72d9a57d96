add_test(NAME fpga.dictionary_is_current
  COMMAND sh -c "python3 make_dictionary_pkg.py | cmp - dictionary_pkg.sv"
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/fpga/rtl/list_coder)

if(NOT SLUICE_SIMULATES)
  add_test(NAME fpga COMMAND sh -c "echo 'Verilator 5 was not found'; exit 77")
  set_tests_properties(fpga PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()

add_subdirectory(card)
add_subdirectory(host)

sluice_verilate(stream_model sluice_stream)
add_library(stream_bench STATIC stream_bench.cpp)
target_link_libraries(stream_bench PUBLIC sluice_engine PRIVATE stream_model)
add_executable(fpga_test stream_test.cpp)
target_link_libraries(fpga_test PRIVATE stream_bench GTest::gtest_main)
add_test(NAME fpga.encoder COMMAND fpga_test)

# For scripts/figures.
add_executable(fpga-figures figures.cpp)
set_target_properties(fpga-figures PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_link_libraries(fpga-figures PRIVATE stream_bench)
foreach(target stream_bench fpga_test fpga-figures)
  target_compile_options(${target} PRIVATE -Og)
endforeach()

sluice_verilate(decoder_model pack_decoder)
add_executable(decoder_test decoder_test.cpp)
target_link_libraries(decoder_test PRIVATE decoder_model sluice_engine GTest::gtest_main)
target_compile_definitions(decoder_test PRIVATE
  SLUICE_SAMPLES="${PROJECT_SOURCE_DIR}/tests/engine/")
target_compile_options(decoder_test PRIVATE -O0)
gtest_discover_tests(decoder_test)

add_executable(decoder_speed EXCLUDE_FROM_ALL decoder_speed.cpp)
target_link_libraries(decoder_speed PRIVATE decoder_model sluice_engine)
