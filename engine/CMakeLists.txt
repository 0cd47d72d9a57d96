find_package(Threads REQUIRED)
pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)

# Each of these groups is compiled as one source, which is quicker. The hot loops stay apart.
set(steering
  blocks/decoder.cpp blocks/encoder.cpp blocks/on_gpu.cpp blocks/shape_search.cpp
  fpga/coder.cpp fpga/decoder.cpp fpga/device.cpp fpga/encoder.cpp
  blocks/bound_search.cpp rate/control.cpp rate/share.cpp rate/survey.cpp rate/trial.cpp
  buffers.cpp chunk_coder.cpp chunk_encoder.cpp codec_trial.cpp cpu_device.cpp crc.cpp cuda.cpp
  device.cpp frame_stream.cpp header.cpp pipeline.cpp plugin.cpp range.cpp resident_message.cpp
  run_encoder.cpp sample.cpp size_estimate.cpp staging_buffer.cpp verification.cpp workers.cpp)
set(huffman_steering
  huffman/axes.cpp huffman/book_keeper.cpp huffman/codebook.cpp huffman/dictionary.cpp
  huffman/encoder.cpp huffman/kernels.cpp huffman/layout.cpp huffman/lazy_words.cpp
  huffman/lists.cpp huffman/word_buffer.cpp)
set(multilevel_steering
  multilevel/codec.cpp multilevel/head.cpp multilevel/model.cpp multilevel/planner.cpp
  multilevel/for_gpu.cpp multilevel/workspace.cpp)
set(zfp_steering zfp/carried.cpp zfp/codec.cpp zfp/library.cpp zfp/on_gpu.cpp zfp/plan.cpp
  zfp/segment.cpp)
set(prediction prediction/blocks.cpp prediction/chunks.cpp prediction/goal.cpp
  prediction/predictor.cpp prediction/range_estimate.cpp prediction/survey.cpp)
add_library(sluice_engine STATIC ${prediction} ${steering} ${huffman_steering}
  ${multilevel_steering} ${zfp_steering} blocks/sample.cpp
  multilevel/segment.cpp multilevel/strip_baseline.cpp multilevel/sweep.cpp
  huffman/decoder.cpp huffman/free_grid.cpp huffman/list_reader.cpp huffman/lorenzo.cpp
  huffman/tile_writer.cpp pack/codec.cpp pack/escapes.cpp pack/planner.cpp pack/reference.cpp
  pack/row_search.cpp pack/word_sample.cpp targets.cpp threaded_encoder.cpp)
set_target_properties(sluice_engine PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${steering} PROPERTIES UNITY_GROUP steering)
set_source_files_properties(${huffman_steering} PROPERTIES UNITY_GROUP huffman)
set_source_files_properties(${multilevel_steering} PROPERTIES UNITY_GROUP multilevel)
set_source_files_properties(${prediction} PROPERTIES UNITY_GROUP prediction)
set_source_files_properties(${zfp_steering} PROPERTIES UNITY_GROUP zfp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(sluice_engine PRIVATE
    huffman/avx2.cpp multilevel/segment_avx2.cpp multilevel/strip_avx2.cpp
    pack/vector/avx2.cpp pack/vector/avx512.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(sluice_engine PRIVATE pack/vector/neon.cpp)
endif()
# The kernels count on unrolling, and distributions build with -O2.
target_compile_options(sluice_engine PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_link_libraries(sluice_engine PUBLIC sluice_config Threads::Threads
  PRIVATE PkgConfig::ISAL ${CMAKE_DL_LIBS})

# libzfp is loaded at first use, so nothing links to it.
option(SLUICE_ZFP "Build the zfp codec if libzfp is found" ON)
find_path(ZFP_INCLUDE_DIR zfp/bitstream.h)
find_library(ZFP_LIBRARY NAMES libzfp.so.1)
if(SLUICE_ZFP AND ZFP_INCLUDE_DIR AND ZFP_LIBRARY)
  message(STATUS "zfp codec: ${ZFP_LIBRARY}")
  set(SLUICE_HAS_ZFP ON PARENT_SCOPE)
  target_include_directories(sluice_engine SYSTEM PRIVATE ${ZFP_INCLUDE_DIR})
  set_source_files_properties(zfp/library.cpp PROPERTIES
    COMPILE_DEFINITIONS SLUICE_ZFP_LIBRARY="${ZFP_LIBRARY}")
else()
  message(STATUS "zfp codec: not built (needs libzfp 1, as a shared library)")
endif()

include(GNUInstallDirs)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(plugin.cpp PROPERTIES
  COMPILE_DEFINITIONS SLUICE_LIBRARIES_FROM_COMMAND="${libraries}")

# For scripts/figures; not installed.
add_executable(huffman-books huffman/book_figures.cpp)
target_link_libraries(huffman-books PRIVATE sluice_engine)

# The C interface, libsluice-engine.so.
add_library(sluice_c SHARED c_interface.cpp)
set_target_properties(sluice_c PROPERTIES OUTPUT_NAME sluice-engine SOVERSION 0
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_compile_definitions(sluice_c PRIVATE SLUICE_ENGINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(sluice_c PRIVATE sluice_engine)
target_link_options(sluice_c PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map")
if(SLUICE_WHEEL)
  install(TARGETS sluice_c LIBRARY NAMELINK_SKIP)
else()
  install(TARGETS sluice_c EXPORT SluiceTargets)
  install(FILES ${PROJECT_SOURCE_DIR}/include/sluice.h TYPE INCLUDE)
endif()
