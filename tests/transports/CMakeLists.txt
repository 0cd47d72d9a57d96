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
