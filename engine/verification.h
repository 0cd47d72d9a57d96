// Measures what a frame did to its chunk. Needs the default FP environment.
#pragma once

#include "engine/frame.h"

namespace sluice {

// The furthest that a value moved. Infinite if one moved that is not finite, or if one moved by
// more than `pwrel` of its size, unless that is 0.
double largest_error(Type type, Bytes original, Bytes decoded, double pwrel);

}  // namespace sluice
