// The constants of the huffman codec. docs/huffman-format.md says what they mean.
#pragma once

#include <algorithm>
#include <span>

#include "engine/bits.h"
#include "engine/pack/format.h"

namespace sluice::huffman {

using pack::kGroup;
using pack::kTile;

inline constexpr size_t kSymbols = 64;
inline constexpr unsigned kLongestCode = 10;
inline constexpr size_t kMaxDistances = 4;

// A payload's first byte: the number of distances, and these.
inline constexpr unsigned kDistancesMask = 7;
inline constexpr unsigned kStepFlag = 8;
inline constexpr unsigned kCarriedFlag = 16;

// A stream's first byte: its form, its shift, and whether an escape section follows.
enum class Form : uint8_t { zero, dense, groups, sparse };
inline constexpr unsigned kShiftPosition = 2;
inline constexpr unsigned kEscapesFlag = 128;
inline constexpr unsigned kAnotherSectionFlag = 0x8000;

inline constexpr size_t kDictionaryBooks = 192;
inline constexpr uint8_t kCarriedBook = 254;
inline constexpr uint8_t kPlainBook = 255;
inline constexpr size_t kCarriedBookBytes = kSymbols / 2;

inline constexpr size_t kListHeadBytes = 3;
inline constexpr size_t kMaxListBytes = kTile * (kLongestCode + 32) / 8;

// Symbol 0 is the outlier: it can stand for any number.
constexpr unsigned raw_bits(size_t symbol) {
  return symbol == 0 ? 32 : static_cast<unsigned>(symbol < 4 ? 0 : symbol / 2 - 1);
}
constexpr unsigned leading_bits(size_t symbol) {
  return static_cast<unsigned>(symbol < 2 ? symbol : 2 + symbol % 2);
}

constexpr uint32_t symbol_of(uint32_t number) {
  // A float's exponent and first fraction bit are the symbol, if converting to it is exact.
  const uint32_t large = -static_cast<uint32_t>(number >> 24 != 0);
  const uint32_t exact = (number >> 8 & large) | (number & ~large);
  const auto bits = std::bit_cast<int32_t>(static_cast<float>(static_cast<int32_t>(exact)));
  const int32_t symbol = (bits >> 22) - 254 + static_cast<int32_t>(large & 16);
  return std::max(symbol, static_cast<int32_t>(std::min(number, 1U)));
}

using Numbers = std::span<const uint32_t>;

// A bit for each element of a tile.
using Mask = pack::EscapeMask;

}  // namespace sluice::huffman
