// The constants of the huffman codec. docs/huffman-format.md says what they mean.
#pragma once

#include <memory>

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

// A bit for each element of a tile.
using Mask = pack::EscapeMask;

// Words that start a cache line, and are not zeroed.
class WordBuffer {
 public:
  explicit WordBuffer(size_t count) : storage_(new uint32_t[count + kLine]) {}

  [[nodiscard]] uint32_t* data() const {
    return storage_.get() + -(reinterpret_cast<uintptr_t>(storage_.get()) / 4) % kLine;
  }

 private:
  static constexpr size_t kLine = 16;
  std::unique_ptr<uint32_t[]> storage_;  // NOLINT(*-avoid-c-arrays)
};

}  // namespace sluice::huffman
