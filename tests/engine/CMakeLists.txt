add_executable(engine_test blocks_test.cpp
  frames_test.cpp halves_test.cpp huffman_loops_test.cpp huffman_test.cpp
  multilevel_test.cpp promises_test.cpp threads_test.cpp)
target_link_libraries(engine_test PRIVATE sluice_engine sluice_c GTest::gtest_main)
target_compile_definitions(engine_test PRIVATE
  SLUICE_SAMPLE_FRAMES="${CMAKE_CURRENT_SOURCE_DIR}/frames-v1.bin"
  SLUICE_SAMPLE_BLOCKS="${CMAKE_CURRENT_SOURCE_DIR}/frames-v1-blocks.bin"
  SLUICE_SAMPLE_HUFFMAN="${CMAKE_CURRENT_SOURCE_DIR}/huffman-v1.bin"
  SLUICE_SAMPLE_PWREL_AND_HALVES="${CMAKE_CURRENT_SOURCE_DIR}/frames-v1-pwrel-halves.bin")
set_target_properties(engine_test PROPERTIES UNITY_BUILD ON)
target_compile_options(engine_test PRIVATE -O1)
if(SLUICE_HAS_ZFP)
  target_sources(engine_test PRIVATE zfp_test.cpp)
  target_compile_definitions(engine_test PRIVATE
    SLUICE_SAMPLE_ZFP="${CMAKE_CURRENT_SOURCE_DIR}/zfp-v1.bin")
  # Plays a program that has functions with the names of libzfp's, unless a sanitizer would let
  # libzfp call them.
  if(NOT SLUICE_SANITIZE AND NOT CMAKE_CXX_FLAGS_DEBUG MATCHES "-fsanitize")
    target_link_options(engine_test PRIVATE LINKER:--export-dynamic-symbol=stream_*)
  endif()
endif()
gtest_discover_tests(engine_test)

add_executable(engine_targets_check targets_check.cpp)
target_link_libraries(engine_targets_check PRIVATE sluice_engine)
add_test(NAME Targets.GiveTheReferenceBytes COMMAND engine_targets_check)

add_test(NAME Huffman.TheGeneratorGivesTheDictionary
  COMMAND sh -c "python3 make_dictionary.py | cmp - dictionary.inc"
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/engine/huffman)
