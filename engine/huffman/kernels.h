// The encoder's loops that compilers do not vectorise well. All versions give the same results.
#pragma once

#include "engine/huffman/codebook.h"
#include "engine/pack/prefetch.h"

namespace sluice::huffman {

struct Kernels {
  // Turns a whole tile of residuals into numbers, of which 1 stands for 0, and marks the others.
  Mask (*make_numbers)(unsigned shift, uint32_t* words);
  void (*find_symbols)(Numbers numbers, uint8_t* symbols);
  // Returns the end of the bits, and may touch 8 bytes more.
  std::byte* (*write_codes)(Numbers numbers, const uint8_t* symbols, const EncodeTable& table,
                            std::byte* out, pack::Prefetch meanwhile);
};

const Kernels& avx2_kernels();

// Those of the target in force.
const Kernels& kernels();

}  // namespace sluice::huffman
