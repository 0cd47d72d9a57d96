// Builds codebooks, on the CPU and on a GPU alike.
#pragma once

#include "engine/huffman/codebook.h"

namespace sluice::huffman {

using Codes = std::array<uint32_t, kSymbols>;

// Each symbol's code, with its first bit lowest.
constexpr Codes canonical_codes(const Lengths& lengths) {
  std::array<uint32_t, kLongestCode + 2> next{};
  for (const uint8_t length : lengths) next[length + 1] += length == 0 ? 0 : 2;
  for (size_t length = 2; length <= kLongestCode; ++length) next[length] += 2 * next[length - 1];
  Codes codes{};
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    const uint32_t code = next[lengths[symbol]]++;
    for (unsigned bit = 0; bit < lengths[symbol]; ++bit) {
      codes[symbol] = codes[symbol] << 1 | (code >> bit & 1);
    }
  }
  return codes;
}

struct Leaf {
  uint64_t weight;
  size_t symbol;
};

// What building needs. A GPU keeps it in shared memory, as it reserves stacks for all its threads.
struct BuildingRoom {
  std::array<Leaf, kSymbols> leaves, sorted;
  std::array<uint64_t, 2 * kSymbols> weight;
  std::array<uint8_t, 2 * kSymbols> parent, depth;
};

// CEAZ's approximate sort: counts fall away on both sides of a peak, so merging the two flanks
// nearly sorts them. Insertion then moves the few that are out of place.
constexpr void sort_by_flanks(std::span<const Leaf> leaves, std::span<Leaf> sorted) {
  size_t low = 0;
  size_t high = leaves.size() - 1;
  for (size_t done = 0; done < leaves.size(); ++done) {
    const Leaf leaf = leaves[low].weight <= leaves[high].weight ? leaves[low++] : leaves[high--];
    size_t at = done;
    for (; at > 0 && sorted[at - 1].weight > leaf.weight; --at) sorted[at] = sorted[at - 1];
    sorted[at] = leaf;
  }
}

// Huffman's algorithm with two queues. No leaf counts as lighter than `least`.
constexpr Lengths tree_depths(std::span<const Leaf> sorted, uint64_t least, BuildingRoom& room) {
  const size_t leaves = sorted.size();
  const size_t root = 2 * leaves - 2;
  auto& weight = room.weight;
  auto& parent = room.parent;
  auto& depth = room.depth;
  for (size_t i = 0; i < leaves; ++i) weight[i] = std::max(sorted[i].weight, least);
  size_t leaf = 0;
  size_t inner = leaves;
  for (size_t node = leaves; node <= root; ++node) {
    weight[node] = 0;
    for (int side = 0; side < 2; ++side) {
      const bool take_leaf = leaf < leaves && (inner == node || weight[leaf] <= weight[inner]);
      const size_t child = take_leaf ? leaf++ : inner++;
      weight[node] += weight[child];
      parent[child] = static_cast<uint8_t>(node);
    }
  }
  depth[root] = 0;
  for (size_t node = root; node-- > 0;) depth[node] = depth[parent[node]] + 1;
  Lengths lengths{};
  for (size_t i = 0; i < leaves; ++i) lengths[sorted[i].symbol] = depth[i];
  return lengths;
}

// In units of 2^-16, to within 0.01. Integers keep the frames the same on every machine.
constexpr uint64_t logarithm(uint64_t value) {
  uint64_t whole = 0;
  for (uint64_t step = 32; step > 0; step /= 2) whole += value >> (whole + step) != 0 ? step : 0;
  const uint64_t part = (value << 16 >> whole) - 65536;
  return (whole << 16) + part + (part * (65536 - part) * 89 >> 24);
}

// A complete code for symbols that occur so often.
constexpr Lengths build_lengths(const Counts& counts, BuildingRoom& room) {
  size_t used = 0;
  uint64_t total = 0;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    // The counts are of a sample, which may just have missed the symbols after one that it has.
    const bool likely =
        symbol < 2 || (counts[symbol] | counts[symbol - 1] | counts[symbol - 2]) > 0;
    if (likely) room.leaves[used++] = {counts[symbol], symbol};
    total += counts[symbol];
  }
  sort_by_flanks({room.leaves.data(), used}, room.sorted);
  for (uint64_t least = 1 + (total >> (kLongestCode + 1));; least += 1 + least / 2) {
    const Lengths lengths = tree_depths({room.sorted.data(), used}, least, room);
    bool fits = true;
    for (const uint8_t length : lengths) fits &= length <= kLongestCode;
    if (fits) return lengths;
  }
}

inline Lengths build_lengths(const Counts& counts) {
  BuildingRoom room;
  return build_lengths(counts, room);
}

// What the symbols would take with an ideal code, raw bits included.
constexpr uint64_t entropy_bits(const Counts& counts) {
  uint64_t total = 0;
  for (const uint32_t count : counts) total += count;
  uint64_t bits = 0;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    const uint64_t count = counts[symbol];
    if (count == 0) continue;
    bits += count * raw_bits(symbol) + (count * (logarithm(total) - logarithm(count)) >> 16);
  }
  return bits;
}

// A sample misses rare symbols, which would cost as much as outliers.
constexpr Counts with_neighbours(const Counts& counts) {
  Counts wider = counts;
  for (size_t symbol = 2; symbol < kSymbols; ++symbol) {
    if (counts[symbol] == 0 && (counts[symbol - 1] | counts[symbol - 2]) != 0) wider[symbol] = 1;
  }
  return wider;
}

// Of a symbol's code, or the outlier's if it has none, and the raw bits.
constexpr uint32_t coded_bits(const Lengths& lengths, size_t symbol) {
  const size_t sent = lengths[symbol] == 0 ? 0 : symbol;
  return lengths[sent] + raw_bits(sent);
}

constexpr uint64_t bits_with(const Lengths& lengths, const Counts& counts) {
  uint64_t bits = 0;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    bits += uint64_t{counts[symbol]} * coded_bits(lengths, symbol);
  }
  return bits;
}

}  // namespace sluice::huffman
