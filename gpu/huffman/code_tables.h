// The tables that decode a codebook, each filled by one warp.
#pragma once

#include "gpu/huffman/decode_jobs.h"
#include "gpu/warp.h"

namespace sluice::gpu::unhuff {

using huffman::kLongestCode;
using huffman::kSymbols;

SLUICE_GPU_TABLE char kDictionaryDigits[huffman::kDictionaryBooks][kSymbols + 1] = {
#include "engine/huffman/dictionary.inc"
};

SLUICE_GPU u16 table_entry(u32 symbol, u32 length) {
  return static_cast<u16>(length | huffman::raw_bits(symbol) << 4 |
                          huffman::leading_bits(symbol) << 10);
}

// Returns false, in all lanes, unless the lengths make a complete code.
template <class Lengths>
SLUICE_GPU bool fill_table(Lengths length_of, CodeTable& table) {
  constexpr u32 kEntries = 1U << kLongestCode;
  const auto share = [](u32 length) { return length == 0 ? 0 : kEntries >> length; };
  const u32 first = length_of(lane());
  const u32 second = length_of(lane() + kLanes);
  const u32 covered = warp_sum(share(first) + share(second));
  const bool too_long = ballot(most(first, second) > kLongestCode) != 0;
  if (too_long || covered != kEntries || length_of(0) == 0) return false;
  SLUICE_ROLLED
  for (u32 symbol = lane(); symbol < kSymbols; symbol += kLanes) {
    const u32 length = length_of(symbol);
    if (length == 0) continue;
    u32 code = 0;  // padded with zeros to the longest
    for (u32 other = 0; other < kSymbols; ++other) {
      const u32 others = length_of(other);
      if (others * kSymbols + other < length * kSymbols + symbol) code += share(others);
    }
    u32 index = 0;
    for (u32 bit = 0; bit < kLongestCode; ++bit) index = index << 1 | (code >> bit & 1);
    for (; index < kEntries; index += 1U << length) table[index] = table_entry(symbol, length);
  }
  return true;
}

}  // namespace sluice::gpu::unhuff

namespace sluice::gpu {

SLUICE_GPU void run(const CodeTablesJob& job) {
  unhuff::CodeTable& table = job.tables->book[block()];
  if (block() == huffman::kDictionaryBooks) {
    for (u32 i = lane(); i < 1U << huffman::kLongestCode; i += kLanes) {
      table[i] = unhuff::table_entry(0, 0);
    }
    return;
  }
  const char* digits = unhuff::kDictionaryDigits[block()];
  unhuff::fill_table(
      [=](u32 symbol) -> u32 { return digits[symbol] == 'a' ? 10 : digits[symbol] - '0'; }, table);
}

}  // namespace sluice::gpu
