// Measures what a frame did to its chunk. Needs the default FP environment.
#pragma once

#include "engine/frame.h"

namespace sluice {

// The furthest that a value moved. Infinite if one moved that is not finite, or if one moved by
// more than `pwrel` of its size, unless that is 0.
double largest_error(Type type, Bytes original, Bytes decoded, double pwrel);

// Decodes a frame that was just made, and returns its largest error. Throws an Error if that is
// beyond its bounds.
double verify_frame(Bytes frame, Bytes chunk, double pwrel, unsigned threads = 1);

}  // namespace sluice
