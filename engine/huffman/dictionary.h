// The codebooks that every reader knows: Cauchy, Laplace and Gaussian, at 64 scales.
#pragma once

#include "engine/huffman/dictionary_lengths.h"

namespace sluice::huffman {

struct Choice {
  uint8_t book;
  int32_t cost;  // in bits, of the histogram
  const EncodeTable* table;
};

// The book with the least cross-entropy, of those near the histogram's scale. It is not empty.
Choice choose_from_dictionary(const Histogram& histogram);

const DecodeTable& dictionary_decode_table(size_t book);

}  // namespace sluice::huffman
