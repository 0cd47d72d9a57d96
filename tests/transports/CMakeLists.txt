add_executable(transports_test transports_test.cpp)
target_link_libraries(transports_test PRIVATE sluice_transports GTest::gtest_main)
target_compile_options(transports_test PRIVATE -O0)
add_test(NAME transports COMMAND transports_test)
