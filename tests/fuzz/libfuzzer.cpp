// What libFuzzer calls. FUZZ_PARSER names the parser.
#include <cstdlib>

#include "tests/fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const char* const name = std::getenv("FUZZ_PARSER");  // NOLINT(concurrency-mt-unsafe)
  static const auto& parser = sluice::fuzz::find_parser(name != nullptr ? name : "");
  sluice::fuzz::accepts(parser, std::as_bytes(std::span(data, size)));
  return 0;
}
