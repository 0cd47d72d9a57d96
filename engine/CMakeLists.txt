pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)

add_library(sluice_engine STATIC
  chunk_coder.cpp
  cpu_device.cpp
  device.cpp
  header.cpp
  pipeline.cpp
  range.cpp
  rate_control.cpp
  sample.cpp
  targets.cpp
  pack/codec.cpp
  pack/escapes.cpp
  pack/planner.cpp
  pack/reference.cpp
  pack/row_search.cpp
  pack/word_sample.cpp)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_sources(sluice_engine PRIVATE pack/vector/avx2.cpp pack/vector/avx512.cpp)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  target_sources(sluice_engine PRIVATE pack/vector/neon.cpp)
endif()
# The kernels count on unrolling, and distributions build with -O2.
target_compile_options(sluice_engine PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O3>)
target_link_libraries(sluice_engine PUBLIC sluice_config PRIVATE PkgConfig::ISAL)
