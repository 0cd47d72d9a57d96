// Loops over the masks of a tile.
#pragma once

#include "engine/huffman/format.h"
#include "engine/vectorised.h"

namespace sluice::huffman {

// Bit i is test(i), over a whole tile.
template <class Test>
Mask mask_where(Test test) {
  static constexpr auto kBits = [] {
    std::array<uint32_t, 32> bits{};
    for (size_t i = 0; i < bits.size(); ++i) bits[i] = 1U << i;
    return bits;
  }();
  std::array<uint32_t, kTile / 32> parts;
  for (size_t part = 0; part < parts.size(); ++part) {
    uint32_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 32; ++i) bits |= kBits[i] & -static_cast<uint32_t>(test(32 * part + i));
    parts[part] = bits;
  }
  return std::bit_cast<Mask>(parts);
}

template <class Visit>
void for_each_bit(const Mask& mask, Visit visit) {
  for (size_t i = 0; i < mask.size(); ++i) {
    for (uint64_t bits = mask[i]; bits != 0; bits &= bits - 1) {
      visit(64 * i + std::countr_zero(bits));
    }
  }
}

inline bool has_bits(const Mask& mask) {
  uint64_t any = 0;
  for (const uint64_t bits : mask) any |= bits;
  return any != 0;
}

inline size_t count_bits(const Mask& mask) {
  size_t count = 0;
  for (const uint64_t bits : mask) count += std::popcount(bits);
  return count;
}

}  // namespace sluice::huffman
