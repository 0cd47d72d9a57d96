// Whether multilevel is worth its time on data that is to be stored. No clock has a say, so the
// same values and settings always give the same codec.
#pragma once

#include <optional>

#include "engine/pipeline.h"

namespace sluice {

// Whether `auto` may consider multilevel at all. It does not take the work from a named FPGA.
bool multilevel_is_candidate(const Coding& coding);

// Frame bytes for each raw byte.
struct TrialSizes {
  double huffman = 0;
  double multilevel = 0;
};

// The rule by which choose_stored_codec() decides.
bool multilevel_wins(const TrialSizes& sizes, std::optional<double> storage);

// The codec that the coding names, or else huffman or multilevel, after trying both on a sample.
// Given the storage's speed for this process, that is the one which ends sooner; without it,
// multilevel if it is clearly smaller. The source is read in no order. Under `rel`, the coding's
// range must be set.
Codec choose_stored_codec(const Coding& coding, uint64_t bytes, const ChunkSource& source,
                          std::optional<double> stored_bytes_per_second);

}  // namespace sluice
