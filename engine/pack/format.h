// The constants and parameters of the pack codec. docs/frame-format.md says what they mean.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "config/mode.h"

namespace sluice::pack {

inline constexpr size_t kTile = 1024;  // elements
inline constexpr size_t kGroup = 16;   // elements that share a width
inline constexpr size_t kGroups = kTile / kGroup;
inline constexpr size_t kSlices = 4;  // bytes of a word
inline constexpr size_t kMaxLag = 16;
inline constexpr size_t kMinRow = 32;
inline constexpr size_t kMaxRow = 16384;

// How an element becomes one or two 32-bit words.
enum class Mapping : uint8_t { ints, bits32, bits64, grid32, grid64, wide_grid64 };

constexpr bool is_grid(Mapping mapping) { return mapping >= Mapping::grid32; }
constexpr size_t streams_of(Mapping mapping) {
  return mapping == Mapping::bits64 || mapping == Mapping::wide_grid64 ? 2 : 1;
}
constexpr size_t element_bytes(Mapping mapping) {
  return mapping == Mapping::bits64 || mapping >= Mapping::grid64 ? 8 : 4;
}

// A grid reaches to 2^this steps from zero.
constexpr int grid_bits(Mapping mapping) { return mapping == Mapping::wide_grid64 ? 50 : 30; }

// Within these, neither a step nor a multiple of it is subnormal or infinite.
constexpr int min_exponent(size_t width) { return width == 4 ? -126 : -1022; }
constexpr int max_exponent(size_t width) { return width == 4 ? 96 : 960; }

enum class SliceForm : uint8_t { zero, dense, sparse, raw };
inline constexpr size_t kDenseTableBytes = kGroups / 2;
inline constexpr size_t kMaxSparseGroups = 32;

// A stream starts with 16 bits: the four slice forms, the shift, and whether seeds follow.
inline constexpr unsigned kShiftPosition = 8;
inline constexpr unsigned kSeedsFlag = 1U << 13;

struct Predictor {
  size_t lag = 1;  // distance to the previous element of the same field; 0 for none
  size_t row = 0;  // distance to the element above; 0 for none
};

// What a decoder needs to know.
struct Parameters {
  Mapping mapping = Mapping::ints;
  Predictor predictor{};
  int exponent = 0;  // a grid's step is 2^exponent
};

// With the chunk, this decides every byte of a payload.
struct Plan : Parameters {
  FillValues fill{};
  bool exact = false;       // values off the grid are escaped, not rounded
  size_t coarse_tiles = 0;  // so many tiles, from the first, round to twice the step
};

// Bit i is set if element i of a tile is kept beside the streams.
using EscapeMask = std::array<uint64_t, kTile / 64>;

}  // namespace sluice::pack
