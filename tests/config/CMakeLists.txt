add_executable(config_test settings_test.cpp)
target_link_libraries(config_test PRIVATE sluice_config GTest::gtest_main)
target_compile_definitions(config_test PRIVATE
  SETTINGS_PAGE="${PROJECT_SOURCE_DIR}/docs/settings.md")
target_compile_options(config_test PRIVATE -O0)
add_test(NAME config COMMAND config_test)
