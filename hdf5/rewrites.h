// To change part of a chunk, HDF5 decodes it and has all of it coded again. A block codec would
// move the old values each time, so a chunk that may be such a rewrite is coded by huffman, whose
// rounding can be repeated. The two share the mode's limits.
#pragma once

#include <span>

#include "hdf5/parameters.h"

namespace sluice::hdf5 {

// `values` are a dataset's cd_values, which is all that the filter learns of it. For any thread.
void note_decoded(std::span<const unsigned> values);
bool may_be_rewrite(std::span<const unsigned> values);

// For parameters that name a block codec: those with which to code one chunk.
Parameters share_limits(Parameters parameters, bool rewrite);

}  // namespace sluice::hdf5
