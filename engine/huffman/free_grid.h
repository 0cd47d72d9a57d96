// Grids whose step is no power of two, so that rounding uses all of the bound. Their arithmetic is
// not exact, so each value is checked. Needs the default FP environment.
#pragma once

#include <vector>

#include "engine/frame.h"
#include "engine/huffman/format.h"

namespace sluice::huffman {

struct FreeGrid {
  double step;  // a value of the elements' type
  double bound;
};

// Those worth trying in place of the plan's grid, coarsest first. The plan keeps `bound`.
std::vector<FreeGrid> free_grids(const pack::Plan& plan, double bound, Bytes chunk);

// Maps a whole tile. Returns how many of its escapes are ordinary values that the grid would move
// too far. The words of escapes are undefined. On entry, `escapes` is a guess, such as those of the
// tile before: it changes the speed alone.
size_t quantise(const pack::Plan& plan, FreeGrid grid, const std::byte* tile, uint32_t* words,
                Mask& escapes);

}  // namespace sluice::huffman
