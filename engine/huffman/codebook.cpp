#include "engine/huffman/codebook.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace sluice::huffman {
namespace {

// Each symbol's code, with its first bit lowest.
std::array<uint32_t, kSymbols> canonical_codes(const Lengths& lengths) {
  std::array<uint32_t, kLongestCode + 2> next{};
  for (const uint8_t length : lengths) next[length + 1] += length == 0 ? 0 : 2;
  for (size_t length = 2; length <= kLongestCode; ++length) next[length] += 2 * next[length - 1];
  std::array<uint32_t, kSymbols> codes{};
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

// CEAZ's approximate sort: counts fall away on both sides of a peak, so merging the two flanks
// nearly sorts them. Insertion then moves the few that are out of place.
void sort_by_flanks(std::span<const Leaf> leaves, std::span<Leaf> sorted) {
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
Lengths tree_depths(std::span<const Leaf> sorted, uint64_t least) {
  const size_t leaves = sorted.size();
  const size_t root = 2 * leaves - 2;
  std::array<uint64_t, 2 * kSymbols> weight{};
  std::array<uint8_t, 2 * kSymbols> parent{};
  for (size_t i = 0; i < leaves; ++i) weight[i] = std::max(sorted[i].weight, least);
  size_t leaf = 0;
  size_t inner = leaves;
  for (size_t node = leaves; node <= root; ++node) {
    for (int side = 0; side < 2; ++side) {
      const bool take_leaf = leaf < leaves && (inner == node || weight[leaf] <= weight[inner]);
      const size_t child = take_leaf ? leaf++ : inner++;
      weight[node] += weight[child];
      parent[child] = static_cast<uint8_t>(node);
    }
  }
  std::array<uint8_t, 2 * kSymbols> depth{};
  for (size_t node = root; node-- > 0;) depth[node] = depth[parent[node]] + 1;
  Lengths lengths{};
  for (size_t i = 0; i < leaves; ++i) lengths[sorted[i].symbol] = depth[i];
  return lengths;
}

// In units of 2^-16, to within 0.01. Integers keep the frames the same on every machine.
uint64_t logarithm(uint64_t value) {
  const auto whole = static_cast<uint64_t>(std::bit_width(value) - 1);
  const uint64_t part = (value << 16 >> whole) - 65536;
  return (whole << 16) + part + (part * (65536 - part) * 89 >> 24);
}

}  // namespace

bool is_complete(const Lengths& lengths) {
  size_t covered = 0;
  for (const uint8_t length : lengths) {
    if (length > kLongestCode) return false;
    if (length != 0) covered += size_t{1} << (kLongestCode - length);
  }
  return lengths[0] != 0 && covered == size_t{1} << kLongestCode;
}

Lengths build_lengths(const Counts& counts) {
  std::array<Leaf, kSymbols> leaves;
  size_t used = 0;
  uint64_t total = 0;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    // The counts are of a sample, which may just have missed the symbols after one that it has.
    const bool likely =
        symbol < 2 || (counts[symbol] | counts[symbol - 1] | counts[symbol - 2]) > 0;
    if (likely) leaves[used++] = {counts[symbol], symbol};
    total += counts[symbol];
  }
  std::array<Leaf, kSymbols> sorted;
  sort_by_flanks({leaves.data(), used}, sorted);
  for (uint64_t least = 1 + (total >> (kLongestCode + 1));; least += 1 + least / 2) {
    const Lengths lengths = tree_depths({sorted.data(), used}, least);
    if (std::ranges::max(lengths) <= kLongestCode) return lengths;
  }
}

uint64_t entropy_bits(const Counts& counts) {
  const uint64_t total = std::accumulate(counts.begin(), counts.end(), uint64_t{0});
  uint64_t bits = 0;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    const uint64_t count = counts[symbol];
    if (count == 0) continue;
    bits += count * raw_bits(symbol) + (count * (logarithm(total) - logarithm(count)) >> 16);
  }
  return bits;
}

EncodeTable encode_table(const Lengths& lengths) {
  const auto codes = canonical_codes(lengths);
  EncodeTable table{};
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    const size_t as = lengths[symbol] == 0 ? 0 : symbol;
    const unsigned bits = lengths[as] + raw_bits(as);
    table.offset[symbol] = codes[as] - (uint64_t{leading_bits(as)} << bits);
    table.length[symbol] = lengths[as];
    table.bits[symbol] = static_cast<int16_t>(bits);
    if (as == 0 || symbol >= table.brief.bits.size()) continue;
    table.brief.code_low[symbol] = static_cast<uint8_t>(codes[symbol]);
    table.brief.code_high[symbol] = static_cast<uint8_t>(codes[symbol] >> 8);
    table.brief.length[symbol] = lengths[symbol];
    table.brief.bits[symbol] = static_cast<uint8_t>(bits);
  }
  return table;
}

void fill_decode_table(const Lengths& lengths, DecodeTable& table) {
  const auto codes = canonical_codes(lengths);
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    const uint8_t length = lengths[symbol];
    if (length == 0) continue;
    const auto bits = static_cast<uint8_t>(length + raw_bits(symbol));
    const DecodeEntry entry{bits <= 32 ? bits : uint8_t{63}, length,
                            static_cast<uint8_t>(leading_bits(symbol)), bits};
    for (size_t at = codes[symbol]; at < table.size(); at += size_t{1} << length) table[at] = entry;
  }
}

}  // namespace sluice::huffman
