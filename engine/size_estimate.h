// Predicts a message's frames closely enough to set space aside for them. It costs far more than
// estimate_ratio(): half of the coding or more for a few MiB, and a tenth from 32 MiB on.
#pragma once

#include "engine/pipeline.h"

namespace sluice {

struct SizeEstimate {
  uint64_t bytes = 0;
  double error = 0;         // the relative standard error that comes from sampling
  double code_seconds = 0;  // on one core; rough, and different on each run
};

// Takes an eighth of the chunks, from 16 to 64. For pack it codes those, and for huffman as few
// as a seventh of their tiles. For a block codec it takes small boxes; see points_to_sample().
// Under `rel`, the coding's range must be set.
SizeEstimate estimate_size(const Coding& coding, Bytes values);

// Rougher, from 1 to 12 chunks, for pack or huffman without `ratio`. Needs some values, and the
// default FP environment.
SizeEstimate glance_at_size(const Coding& coding, Bytes values);

}  // namespace sluice
