// All that is chosen for one block before its values are coded. docs/multilevel-format.md
// specifies it. This header, lattice.h, quantiser.h and symbols.h also compile for a GPU.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sluice::multilevel {

inline constexpr size_t kLargestBlock = size_t{32} << 20;  // bytes of values
inline constexpr size_t kAxes = 3;
inline constexpr size_t kInner = kAxes - 1;  // the axis along which codes are consecutive
inline constexpr size_t kMostPasses = 27;    // to halve three axes of 2^24 points in all
inline constexpr size_t kMarks = 4;

// Weights and shares are in these parts of 1.
inline constexpr int kWhole = 128;

using Axes = std::array<uint32_t, kAxes>;

// Predicts and codes the points halfway between the known ones along one axis.
struct Pass {
  uint8_t axis = 0;
  uint8_t curve = 0;       // the weight of the outer neighbours: 0 is linear, kWhole / 16 cubic
  uint8_t share = kWhole;  // of the plan's step
  // Odd rows along this outer axis add the codes of the rows beside them, with this weight.
  uint8_t across = 0;
  uint8_t across_weight = 0;
};

struct Plan {
  uint32_t count = 0;  // of values; the last plane or row may be cut short
  Axes shape{};        // slowest first
  uint8_t inner = 2;   // the axis of `shape` that is moved to the end
  double step = 0;
  double knee = 0;    // if not 0, a power of two below which the step shrinks with the value
  double origin = 0;  // stands for the first value
  std::array<uint64_t, kMarks> marks{};  // the bits of values that have a code of their own
  uint32_t pass_count = 0;
  std::array<Pass, kMostPasses> passes{};  // coarsest first
};

}  // namespace sluice::multilevel
