// Canonical Huffman codes over the 64 symbols: how one is built, and the tables that apply it.
#pragma once

#include "engine/huffman/format.h"

namespace sluice::huffman {

using Lengths = std::array<uint8_t, kSymbols>;  // 0 for a symbol that has no code
using Counts = std::array<uint32_t, kSymbols>;
using Histogram = std::array<int16_t, kSymbols>;  // of one list

// Whether the outlier has a code, none is too long, and every string of bits starts with one.
bool is_complete(const Lengths& lengths);

// The first 32 symbols, a byte at a time, for vector shuffles. All 0 for those with no code.
struct ShortTable {
  using Plane = std::array<uint8_t, 32>;
  Plane code_low;
  Plane code_high;
  Plane length;
  Plane bits;  // with the raw ones
};

// A number is written as the low bits[symbol] bits of (number << length[symbol]) + offset[symbol].
struct EncodeTable {
  std::array<uint64_t, kSymbols> offset;
  Lengths length;
  std::array<int16_t, kSymbols> bits;
  ShortTable brief;

  // The cross-entropy: the bits that numbers with this histogram take.
  [[nodiscard]] int32_t cost(const Histogram& histogram) const {
    int32_t total = 0;
    for (size_t symbol = 0; symbol < kSymbols; ++symbol) total += bits[symbol] * histogram[symbol];
    return total;
  }
};

struct alignas(4) DecodeEntry {
  uint8_t short_bits;  // `bits` if that is at most 32, else 63
  uint8_t length;
  uint8_t leading;  // the number's bits above the raw ones
  uint8_t bits;     // of the code and the raw bits together
};
using DecodeTable = std::array<DecodeEntry, size_t{1} << kLongestCode>;

// The lengths must be complete.
EncodeTable encode_table(const Lengths& lengths);
void fill_decode_table(const Lengths& lengths, DecodeTable& table);

}  // namespace sluice::huffman
