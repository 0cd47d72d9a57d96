set(command_parsers array.cpp description.cpp npy.cpp)
list(TRANSFORM command_parsers PREPEND ${PROJECT_SOURCE_DIR}/tools/)
add_library(fuzz_parsers OBJECT
  chunk.cpp file.cpp frames.cpp round_trip.cpp settings.cpp targets.cpp ${command_parsers})
set_target_properties(fuzz_parsers PROPERTIES UNITY_BUILD ON)
target_compile_options(fuzz_parsers PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O0>)
target_compile_definitions(fuzz_parsers PUBLIC SLUICE_HAS_ZFP=$<BOOL:${SLUICE_HAS_ZFP}>
  SLUICE_TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(fuzz_parsers PUBLIC sluice_hdf5_chunk sluice_io)

add_executable(fuzz_replay replay.cpp)
target_compile_options(fuzz_replay PRIVATE -O0)
target_link_libraries(fuzz_replay PRIVATE fuzz_parsers)
foreach(parser frames round-trip file chunk settings)
  add_test(NAME fuzz.${parser} COMMAND fuzz_replay ${parser})
endforeach()

# A user's program may have a sanitizer that Sluice was not built with.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
  OUTPUT_VARIABLE libasan OUTPUT_STRIP_TRAILING_WHITESPACE)
if(SLUICE_HAS_ZFP AND EXISTS ${libasan} AND CMAKE_CXX_COMPILER_ID STREQUAL GNU
   AND NOT SLUICE_SANITIZE)
  add_test(NAME fuzz.zfp-loads-under-a-sanitizer COMMAND fuzz_replay file)
  set_tests_properties(fuzz.zfp-loads-under-a-sanitizer PROPERTIES
    ENVIRONMENT "LD_PRELOAD=${libasan};ASAN_OPTIONS=detect_leaks=0")
endif()

# For scripts/fuzz; only Clang can link it.
add_executable(fuzzer EXCLUDE_FROM_ALL libfuzzer.cpp)
target_link_libraries(fuzzer PRIVATE fuzz_parsers)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

foreach(suite python_parsers huge_claims)
  add_test(NAME fuzz.${suite}
           COMMAND ${SLUICE_TEST_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${suite}.py)
  set_tests_properties(fuzz.${suite} PROPERTIES
    TIMEOUT 120 ENVIRONMENT BUILD_FOLDER=${PROJECT_BINARY_DIR})
endforeach()
