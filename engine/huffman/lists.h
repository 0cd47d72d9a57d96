// A list is up to a tile of numbers in one string of bits, under one codebook.
#pragma once

#include <algorithm>
#include <span>

#include "engine/huffman/book_keeper.h"

namespace sluice::huffman {

using Numbers = std::span<const uint32_t>;

constexpr uint32_t symbol_of(uint32_t number) {
  // A float's exponent and first fraction bit are the symbol, if converting to it is exact.
  const uint32_t large = -static_cast<uint32_t>(number >> 24 != 0);
  const uint32_t exact = (number >> 8 & large) | (number & ~large);
  const auto bits = std::bit_cast<int32_t>(static_cast<float>(static_cast<int32_t>(exact)));
  const int32_t symbol = (bits >> 22) - 254 + static_cast<int32_t>(large & 16);
  return std::max(symbol, static_cast<int32_t>(std::min(number, 1U)));
}

// A list's histogram counts one number in so many: a prime, so as not to follow interleaved fields.
constexpr int sample_stride(size_t count) { return count < 256 ? 1 : 7; }

// Writes the head and the bits, and may touch 8 bytes more. Returns the end.
std::byte* write_list(Numbers numbers, bool residuals, BookKeeper& books, std::byte* out);

struct CodedList {
  const DecodeTable* table;
  size_t first_byte;
  size_t end_byte;
  size_t count;  // 1 to kTile
  uint32_t* numbers;
};

// Decodes several lists at a time, in lockstep. Returns false if one does not end where it should.
// From the first byte of each, kListReach bytes of `code` must be readable.
inline constexpr size_t kListReach = kMaxListBytes + 8;
bool read_lists(const std::byte* code, std::span<const CodedList> lists);

}  // namespace sluice::huffman
