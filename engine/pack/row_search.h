// Finds the row length of an array that came as a flat buffer.
#pragma once

#include "engine/frame.h"
#include "engine/pack/format.h"

namespace sluice::pack {

// The likeliest row of at most `longest` elements, a quarter of the chunk or less; or 0.
size_t find_row(const Plan& plan, Bytes chunk, size_t lag, size_t longest);

}  // namespace sluice::pack
