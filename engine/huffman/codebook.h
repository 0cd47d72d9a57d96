// Canonical Huffman codes over the 64 symbols: how one is built, and the tables that apply it.
#pragma once

#include "engine/huffman/format.h"

namespace sluice::huffman {

using Lengths = std::array<uint8_t, kSymbols>;  // 0 for a symbol that has no code
using Counts = std::array<uint32_t, kSymbols>;
using Histogram = std::array<int16_t, kSymbols>;  // of one list

// Whether the outlier has a code, none is too long, and every string of bits starts with one.
bool is_complete(const Lengths& lengths);

// A complete code for symbols that occur so often.
Lengths build_lengths(const Counts& counts);

// What the symbols would take with an ideal code, raw bits included.
uint64_t entropy_bits(const Counts& counts);

// A number is written as the low bits[symbol] bits of (number << length[symbol]) + offset[symbol].
struct EncodeTable {
  std::array<uint64_t, kSymbols> offset;
  Lengths length;
  std::array<int16_t, kSymbols> bits;

  // The cross-entropy: the bits that numbers with this histogram take.
  [[nodiscard]] int32_t cost(const Histogram& histogram) const {
    int32_t total = 0;
    for (size_t symbol = 0; symbol < kSymbols; ++symbol) total += bits[symbol] * histogram[symbol];
    return total;
  }
};

struct alignas(4) DecodeEntry {
  uint8_t bits;  // of the code and the raw bits together
  uint8_t length;
  uint8_t leading;  // the number's bits above the raw ones
};
using DecodeTable = std::array<DecodeEntry, size_t{1} << kLongestCode>;

// The lengths must be complete.
EncodeTable encode_table(const Lengths& lengths);
void fill_decode_table(const Lengths& lengths, DecodeTable& table);

}  // namespace sluice::huffman
