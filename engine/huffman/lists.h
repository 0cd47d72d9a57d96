// A list is up to a tile of numbers in one string of bits, under one codebook.
#pragma once

#include <span>

#include "engine/huffman/book_keeper.h"
#include "engine/huffman/kernels.h"

namespace sluice::huffman {

// Writes the head and the bits, and may touch 8 bytes more. Returns the end.
std::byte* write_list(Numbers numbers, bool residuals, BookKeeper& books, std::byte* out,
                      pack::Prefetch meanwhile = {});

}  // namespace sluice::huffman
