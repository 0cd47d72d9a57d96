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
target_link_libraries(sluice_engine PUBLIC sluice_config PRIVATE PkgConfig::ISAL)
