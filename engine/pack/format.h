// The constants and parameters of the pack codec. docs/frame-format.md says what they mean.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "config/choices.h"
#include "config/mode.h"

namespace sluice::pack {

inline constexpr size_t kTile = 1024;  // elements
inline constexpr size_t kGroup = 16;   // elements that share a width
inline constexpr size_t kGroups = kTile / kGroup;
inline constexpr size_t kSlices = 4;  // bytes of a word
inline constexpr size_t kMaxLag = 16;
inline constexpr size_t kMinRow = 32;
inline constexpr size_t kMaxRow = 16384;

// How an element becomes one or two 32-bit words. A tapered grid gets finer towards zero.
enum class Mapping : uint8_t {
  ints,
  bits32,
  bits64,
  grid32,
  grid64,
  wide_grid64,
  bits16,
  grid_f16,
  grid_bf16,
  tapered_f16,
  tapered_bf16,
  tapered32,
  tapered64,
  wide_tapered64
};

constexpr bool is_grid(Mapping mapping) {
  return mapping >= Mapping::grid32 && mapping != Mapping::bits16;
}
constexpr bool is_tapered(Mapping mapping) { return mapping >= Mapping::tapered_f16; }
constexpr bool is_wide(Mapping mapping) {
  return mapping == Mapping::wide_grid64 || mapping == Mapping::wide_tapered64;
}
constexpr size_t streams_of(Mapping mapping) {
  return mapping == Mapping::bits64 || is_wide(mapping) ? 2 : 1;
}
constexpr size_t element_bytes(Mapping mapping) {
  if (mapping >= Mapping::bits16 && mapping <= Mapping::tapered_bf16) return 2;
  if (mapping == Mapping::tapered32) return 4;
  return mapping == Mapping::bits64 || mapping >= Mapping::grid64 ? 8 : 4;
}

// The type of a grid's values.
constexpr Type type_of(Mapping grid) {
  if (grid == Mapping::grid_f16 || grid == Mapping::tapered_f16) return Type::f16;
  if (grid == Mapping::grid_bf16 || grid == Mapping::tapered_bf16) return Type::bf16;
  return element_bytes(grid) == 4 ? Type::f32 : Type::f64;
}

// A type's grid of one word.
constexpr Mapping grid_for(Type type, bool tapered) {
  if (type == Type::f16) return tapered ? Mapping::tapered_f16 : Mapping::grid_f16;
  if (type == Type::bf16) return tapered ? Mapping::tapered_bf16 : Mapping::grid_bf16;
  if (type == Type::f32) return tapered ? Mapping::tapered32 : Mapping::grid32;
  return tapered ? Mapping::tapered64 : Mapping::grid64;
}

// A grid reaches to 2^this steps from zero.
constexpr int grid_bits(Mapping mapping) { return is_wide(mapping) ? 50 : 30; }

// The most bits of a fraction that a tapered grid can keep.
constexpr int max_digits(Mapping tapered) {
  if (element_bytes(tapered) == 2) return tapered == Mapping::tapered_f16 ? 9 : 6;
  if (tapered == Mapping::tapered32) return 22;
  return is_wide(tapered) ? 49 : 19;
}

// Within these, neither a step nor a multiple of it is subnormal or infinite. The 16-bit types are
// rounded as f32.
constexpr int min_exponent(size_t width) { return width <= 4 ? -126 : -1022; }
constexpr int max_exponent(size_t width) { return width <= 4 ? 96 : 960; }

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
  int digits = 0;    // a tapered grid keeps at least so many bits of each fraction
};

// In a header, a tapered grid is one of these plus its digits; the frame's type tells the rest.
inline constexpr int kTaperedNumber = 64;
inline constexpr int kWideTaperedNumber = 128;

constexpr uint8_t mapping_number(const Parameters& parameters) {
  if (!is_tapered(parameters.mapping)) return static_cast<uint8_t>(parameters.mapping);
  return (is_wide(parameters.mapping) ? kWideTaperedNumber : kTaperedNumber) + parameters.digits;
}

// Sets the mapping and the digits. Returns false if the number is reserved.
constexpr bool read_mapping_number(uint8_t number, Type type, Parameters& parameters) {
  if (number < kTaperedNumber) {
    parameters.mapping = static_cast<Mapping>(number);
    return !is_tapered(parameters.mapping);
  }
  const bool wide = number >= kWideTaperedNumber;
  parameters.mapping = wide ? Mapping::wide_tapered64 : grid_for(type, true);
  parameters.digits = number - (wide ? kWideTaperedNumber : kTaperedNumber);
  return parameters.digits <= max_digits(parameters.mapping);
}

// With the chunk, this decides every byte of a payload.
struct Plan : Parameters {
  FillValues fill{};
  bool exact = false;       // values off the grid are escaped, not rounded
  size_t coarse_tiles = 0;  // so many tiles, from the first, round an even grid to twice the step
};

// Bit i is set if element i of a tile is kept beside the streams.
using EscapeMask = std::array<uint64_t, kTile / 64>;

}  // namespace sluice::pack
