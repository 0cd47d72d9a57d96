// Predicts how well a buffer will compress, without compressing it.
#pragma once

#include "engine/pipeline.h"

namespace sluice {

// The ratio of raw bytes to frame bytes that an Encoder would reach, from about 1% of `values` (at
// least 256 values, and at most 64 chunks). Under `rel`, the coding's range must be set.
// For huffman and the block codecs it is that of estimate_size().
double estimate_ratio(const Coding& coding, Bytes values);

}  // namespace sluice
