// Reads the bits of lists back into numbers.
#pragma once

#include <span>

#include "engine/huffman/codebook.h"
#include "engine/pack/prefetch.h"

namespace sluice::huffman {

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
bool read_lists(const std::byte* code, std::span<const CodedList> lists, pack::Prefetch meanwhile);

}  // namespace sluice::huffman
