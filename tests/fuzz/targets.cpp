#include "tests/fuzz/targets.h"

#include <fmt/format.h>
#include <isa-l/crc.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "engine/bits.h"

// Takes the place of ISA-L's, so that every checksum is 0 and changed bytes reach the parsers.
// It still touches both ends, for the address sanitizer.
// NOLINTNEXTLINE(readability-non-const-parameter): ISA-L declares it so
unsigned crc32_iscsi(unsigned char* buffer, int len, unsigned /*init_crc*/) {
  [[maybe_unused]] const volatile int ends = len == 0 ? 0 : buffer[0] + buffer[len - 1];
  return ~0U;
}

namespace sluice::fuzz {

const Parser& find_parser(std::string_view name) {
  for (const Parser* parser : {&kFrames, &kRoundTrip, &kFile, &kChunk, &kSettings}) {
    if (parser->name == name) return *parser;
  }
  throw Error(Cause::bad_input, fmt::format("there is no parser '{}'", name));
}

bool accepts(const Parser& parser, Bytes input) {
  try {
    parser.run(input);
    return true;
  } catch (const Error&) {
    return false;
  }
}

void require(bool holds, std::string_view promise) {
  if (holds) return;
  fmt::print(stderr, "broken: {}\n", promise);
  std::abort();
}

Buffer read_file(const std::string& path) {
  Buffer bytes(std::filesystem::file_size(path));
  std::ifstream(path, std::ios::binary)
      .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

Buffer smooth_values(Type type, size_t count, size_t row) {
  Buffer values(count * width_of(type));
  for (size_t i = 0; i < count; ++i) {
    const size_t line = i / row;
    const double value =
        std::sin(0.11 * static_cast<double>(i % row)) + std::cos(0.07 * static_cast<double>(line));
    std::byte* place = &values[i * width_of(type)];
    if (type == Type::f64) {
      put(place, value);
    } else if (type == Type::f32) {
      put(place, static_cast<float>(value));
    } else if (is_half(type)) {
      put(place, static_cast<uint16_t>(0x3c00 + 200 * value));
    } else {
      put(place, static_cast<uint8_t>(8 + 3 * value));
    }
  }
  return values;
}

}  // namespace sluice::fuzz
