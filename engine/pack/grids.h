// Rules about grids that the CPU and the GPU share.
#pragma once

#include "engine/half.h"
#include "engine/pack/format.h"

namespace sluice::pack {

// From this size on, values escape: they are too many steps from zero, or may round to an f16's
// infinity. `coarse` says that some tiles take twice the step.
constexpr double grid_reach(Mapping grid, int exponent, int digits, bool coarse) {
  const double reach = power_of_two(exponent + grid_bits(grid));
  if (type_of(grid) != Type::f16) return reach;
  const auto limit = [](int step) {
    return kF16Overflow - (step > 16 ? 0 : power_of_two(step - 1));
  };
  if (is_tapered(grid)) return std::min(reach, limit(std::min(exponent, 15 - digits)));
  return std::min(reach, std::min(limit(exponent), limit(exponent + (coarse ? 1 : 0))));
}

// The mapping that keeps every bit.
constexpr Mapping bits_for(size_t width) {
  return width == 2 ? Mapping::bits16 : width == 4 ? Mapping::bits32 : Mapping::bits64;
}

// The mapping to try when a grid left too many values to escapes.
constexpr Mapping wider_than(Mapping grid, bool exact) {
  if (grid == Mapping::tapered64) return Mapping::wide_tapered64;
  return grid == Mapping::grid64 && !exact ? Mapping::wide_grid64 : bits_for(element_bytes(grid));
}

// Rounding to so many digits moves a value by at most 2^-(digits + 1) of its size.
inline int digits_for(double pwrel) { return std::max(0, -1 - std::ilogb(pwrel)); }

// The exponent of the step that `digits` allow at the largest of some values. A larger step would
// round no value further, and only loosen the bound that the frame states.
constexpr int top_step(double min, double max, int digits, size_t width) {
  const double largest = std::max(std::max(-min, max), power_of_two(-1022));
  const int top = static_cast<int>(std::bit_cast<uint64_t>(largest) >> 52) - 1023;
  return std::max(top - digits, min_exponent(width));
}

}  // namespace sluice::pack
