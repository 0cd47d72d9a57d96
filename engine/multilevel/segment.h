// The entropy coding of one segment, with the symbols and contexts of symbols.h.
#pragma once

#include "engine/multilevel/model.h"

namespace sluice::multilevel {

inline constexpr size_t kStateWords = 2 * kLanes;
// A decoder may read this far past a segment's words before it notices that they have run out.
inline constexpr size_t kSlackWords = 3 * kLanes * kLaneUnit + 8;

constexpr size_t most_words(uint32_t lane_length) {
  return kStateWords + size_t{3} * kLanes * lane_length + 8;
}

// `codes` are the segment's, lane after lane.
struct SegmentCoder {
  // Fills `tokens`, step after step, with context * kSymbols + symbol. As much room again
  // follows them, for what else encode() needs.
  void (*prepare)(const int32_t* codes, uint32_t lane_length, uint16_t* tokens);

  // Writes backward from `end`, where most_words() must fit, and returns the first word.
  uint16_t* (*encode)(const int32_t* codes, const uint16_t* tokens, uint32_t lane_length,
                      const Counts& ranges, uint16_t* end);

  // Whether the words were used up exactly, and left the states as an encoder begins them.
  bool (*decode)(std::span<const uint16_t> words, uint32_t lane_length, const DecodeTables& tables,
                 int32_t* codes);
};

// For the CPU target in force.
const SegmentCoder& segment_coder();
const SegmentCoder& avx2_segment_coder();

}  // namespace sluice::multilevel
