// The rules by which an encoder chooses, on the CPU and on a GPU alike. No decoder needs them.
#pragma once

#include "engine/huffman/format.h"

namespace sluice::huffman {

inline constexpr uint64_t kStudyEvery = 16;  // chunks
inline constexpr uint64_t kSecondStudy = 2;  // where pack looks for a row again
inline constexpr uint64_t kForgetEvery = 128;
inline constexpr size_t kStudySparseness = 7;  // tiles for each whose lists are studied
inline constexpr size_t kLeastStudiedTiles = 4 * kStudySparseness;

// Values that tell whether a chunk already lies on a grid.
inline constexpr size_t kLatticeSpots = 32;

// Predictors are compared on some runs of words.
inline constexpr size_t kRun = 16;
inline constexpr size_t kLeastRuns = 4;
inline constexpr size_t kMostRuns = 32;

// A third axis is a multiple or a divisor of the row. These give 0 for one that is not tried in a
// chunk of 2 * `half` words.
inline constexpr uint32_t kLeastMultiple = 4;
inline constexpr uint32_t kMostMultiples = 512;
inline constexpr size_t kFinalists = 8;

constexpr uint32_t row_multiple(uint32_t row, uint32_t k, uint32_t half) {
  return k * row <= half && k * row <= UINT16_MAX ? k * row : 0;
}
constexpr uint32_t row_divisor(uint32_t row, uint32_t k, uint32_t half) {
  return k <= row / 4 && row % k == 0 && row <= half ? row / k : 0;
}

// A code is at least a bit long, which is too much for zeros once they are most of the tile.
constexpr Form form_for(size_t nonzeros, size_t groups_with_any, size_t count) {
  const size_t grouped = kGroup * groups_with_any;
  if (nonzeros == 0) return Form::zero;
  if (8 * nonzeros < 3 * grouped && count > 4 * kGroup) return Form::sparse;
  return grouped + 4 * kGroup < count ? Form::groups : Form::dense;
}

// More equal escapes than this get a section of their own.
inline constexpr size_t kMostListedAlike = 4;

// A list's histogram counts one number in so many: a prime, so as not to follow interleaved fields.
constexpr int sample_stride(size_t count) { return count < 256 ? 1 : 7; }

inline constexpr size_t kFamilies = 3;
inline constexpr size_t kCandidates = 4 * kFamilies;

// The first of the dictionary's books that are worth trying.
// The scales are half an octave apart, as the symbols are.
constexpr size_t first_candidate(size_t mean_symbol) {
  const size_t scale = mean_symbol < 3 ? mean_symbol / 2 : mean_symbol + (mean_symbol < 6 ? 0 : 1);
  return std::min(scale * kFamilies, kDictionaryBooks - kCandidates);
}

// A list must gain 16 bits from the built book, which a few such lists thus pay for.
constexpr bool prefers_built(int32_t dictionary_cost, int32_t built_cost, int stride) {
  return (dictionary_cost - built_cost) * stride >= 16;
}

// A book that takes no more for a study's lists is not worth replacing.
constexpr uint64_t good_enough_bits(uint64_t entropy) {
  return entropy + entropy / 32 + 8 * kCarriedBookBytes / kStudySparseness;
}

}  // namespace sluice::huffman
