// The encoder's loops that compilers do not vectorise well. All versions give the same results.
#pragma once

#include "engine/huffman/choices.h"
#include "engine/huffman/codebook.h"
#include "engine/pack/prefetch.h"

namespace sluice::huffman {

inline size_t first_candidate(const Histogram& histogram) {
  int32_t count = 0;
  int32_t sum = 0;
  for (int16_t symbol = 0; symbol < int16_t{kSymbols}; ++symbol) {
    count += histogram[symbol];
    sum += histogram[symbol] * symbol;
  }
  return first_candidate(static_cast<uint32_t>(sum) / static_cast<uint32_t>(count));
}

struct Kernels {
  // Turns a whole tile of residuals into numbers, of which 1 stands for 0, and marks the others.
  Mask (*make_numbers)(unsigned shift, uint32_t* words);
  void (*find_symbols)(Numbers numbers, uint8_t* symbols);
  // Of the candidates. Returns its cost, and in the 8 bits below that the book.
  uint32_t (*cheapest_book)(const Histogram& histogram, const EncodeTable* dictionary);
  // Returns the end of the bits, and may touch 8 bytes more.
  std::byte* (*write_codes)(Numbers numbers, const uint8_t* symbols, const EncodeTable& table,
                            std::byte* out, pack::Prefetch meanwhile);
};

const Kernels& avx2_kernels();

// Those of the target in force.
const Kernels& kernels();

}  // namespace sluice::huffman
