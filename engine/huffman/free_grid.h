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

// A free grid for a device to round to. All are values of the elements' type.
struct FreeRounding {
  double step, inverse, bound, too_large;
  bool keeps_whole;
};

// What free_grids() gives for each chunk that does not lie on the lattice.
struct FreeGrids {
  double bound = 0;
  double lattice = 0;
  uint32_t count = 0;
  std::array<FreeRounding, 2> grids{};
};

FreeGrids message_grids(Type type, const FillValues& fill, int exponent, double bound);

// Maps a whole tile. Returns how many of its escapes are ordinary values that the grid would move
// too far. The words of escapes are undefined. On entry, `escapes` is a guess, such as those of the
// tile before: it changes the speed alone.
size_t quantise(const pack::Plan& plan, FreeGrid grid, const std::byte* tile, uint32_t* words,
                Mask& escapes);

}  // namespace sluice::huffman
