// Where the points of each pass lie, and how they are interpolated.
#pragma once

#include "engine/bits.h"
#include "engine/multilevel/plan.h"

namespace sluice::multilevel {

// A block with its axes in the order of coding.
struct Lattice {
  Axes lengths{};
  Axes strides{};  // in the block's values

  constexpr explicit Lattice(const Plan& plan) {
    const Axes natural{plan.shape[1] * plan.shape[2], plan.shape[2], 1};
    for (size_t from = 0, to = 0; from < kAxes; ++from) {
      const size_t axis = from == plan.inner ? kInner : to++;
      lengths[axis] = plan.shape[from];
      strides[axis] = natural[from];
    }
  }

  [[nodiscard]] constexpr uint32_t points() const { return lengths[0] * lengths[1] * lengths[2]; }
};

// How often an axis is halved until one point is left.
constexpr uint32_t levels_of(uint32_t length) { return std::bit_width(length - 1); }

// The points of one pass, as a dense array of its own.
struct PassPoints {
  uint32_t axis = 0;
  Axes counts{};
  Axes spacing{};      // of the points that are known after the pass
  uint32_t known = 0;  // along the axis, before the pass
  uint32_t first_code = 0;

  constexpr PassPoints() = default;
  constexpr PassPoints(const Lattice& lattice, uint32_t along, const Axes& after)
      : axis(along), spacing(after) {
    for (size_t k = 0; k < kAxes; ++k) counts[k] = divide_up(lattice.lengths[k], spacing[k]);
    known = divide_up(counts[axis], 2);
    counts[axis] -= known;
    first_code = size() / counts[axis] * known - 1;
  }

  [[nodiscard]] constexpr uint32_t size() const { return counts[0] * counts[1] * counts[2]; }

  // Where the pass's point j lies along axis k.
  [[nodiscard]] constexpr uint32_t place(size_t k, uint32_t j) const {
    return (k == axis ? 2 * j + 1 : j) * spacing[k];
  }
};

constexpr PassPoints points_of(const Plan& plan, size_t pass) {
  Axes spacing{1, 1, 1};
  for (size_t later = pass + 1; later < plan.pass_count; ++later) {
    spacing[plan.passes[later].axis] *= 2;
  }
  return {Lattice(plan), plan.passes[pass].axis, spacing};
}

// The four known points around a new one, by their number along the axis. All weights are exact.
template <class Real>
struct Stencil {
  std::array<uint32_t, 4> points;
  std::array<Real, 4> weights;

  // For the point between known ones j and j + 1.
  constexpr Stencil(uint32_t j, uint32_t known, uint8_t curve)
      : points{j > 0 ? j - 1 : j, j, j + 1 < known ? j + 1 : j, j + 2 < known ? j + 2 : j} {
    const Real w = Real(curve) / kWhole;
    const Real half = 0.5;
    if (j + 2 < known) {
      weights = j > 0 ? std::array<Real, 4>{-w, half + w, half + w, -w}
                      : std::array<Real, 4>{0, half - 2 * w, half + 4 * w, -2 * w};
    } else if (j + 1 < known) {
      weights = j > 0 ? std::array<Real, 4>{-2 * w, half + 4 * w, half - 2 * w, 0}
                      : std::array<Real, 4>{0, half, half, 0};
    } else {
      weights =
          j > 0 ? std::array<Real, 4>{-4 * w, 1 + 4 * w, 0, 0} : std::array<Real, 4>{0, 1, 0, 0};
    }
  }

  [[nodiscard]] constexpr Real operator()(Real a, Real b, Real c, Real d) const {
    return (weights[1] * b + weights[2] * c) + (weights[0] * a + weights[3] * d);
  }
};

}  // namespace sluice::multilevel
