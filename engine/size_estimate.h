// Predicts a message's frames closely enough to set space aside for them. It costs far more than
// estimate_ratio(): a third of the coding for a few MiB, and a twentieth from 32 MiB on.
#pragma once

#include "engine/pipeline.h"

namespace sluice {

struct SizeEstimate {
  uint64_t bytes = 0;
  double error = 0;         // the relative standard error that comes from sampling
  double code_seconds = 0;  // on one core; rough, and different on each run
};

// Takes up to 16 chunks, or an eighth of them up to 64. It codes those for pack, and a seventh of
// their tiles for huffman. Under `rel`, the coding's range must be set.
SizeEstimate estimate_size(const Coding& coding, Bytes values);

}  // namespace sluice
