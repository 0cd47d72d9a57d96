// One value and its prediction to a code, and back. Free of branches, so that loops vectorise.
#pragma once

#include <cmath>
#include <limits>

#include "engine/bits.h"
#include "engine/multilevel/plan.h"

namespace sluice::multilevel {

// A code is a number of steps, of a smaller magnitude than this; or this plus a mark's number.
inline constexpr int32_t kFirstMark = 1 << 28;

constexpr int32_t steps_of(int32_t code) { return code < kFirstMark ? code : 0; }

template <class Real>
inline constexpr Real kMostSteps = sizeof(Real) == 4 ? 1 << 21 : kFirstMark - 1;

// Adding this leaves no fraction of so many steps.
template <class Real>
inline constexpr Real kRounder = Real(1.5) / std::numeric_limits<Real>::epsilon();

// Rounds to nearest, ties to even; 0 for what is too large for that, or not a number.
template <class Real>
constexpr int32_t nearest_code(Real steps) {
  constexpr Real kShift = kRounder<Real>;
  constexpr Real kLimit = kMostSteps<Real>;
  const auto wanted = -static_cast<BitsOf<Real>>(std::abs(steps) < kLimit);
  const auto kept = std::bit_cast<Real>(std::bit_cast<BitsOf<Real>>(steps) & wanted);
  return static_cast<int32_t>((kept + kShift) - kShift);
}

template <class Real>
struct EvenSteps {
  Real step;
  Real inverse;
  Real across;  // what a step in a row beside this one adds to the prediction

  constexpr EvenSteps(const Plan& plan, const Pass& pass)
      : step(static_cast<Real>(plan.step * (double(pass.share) / kWhole))),
        inverse(1 / step),
        across(step * (Real(pass.across_weight) / kWhole)) {}

  [[nodiscard]] constexpr int32_t count(Real value, Real predicted) const {
    return nearest_code((value - predicted) * inverse);
  }
  [[nodiscard]] constexpr Real advance(Real predicted, int32_t steps) const {
    return predicted + static_cast<Real>(steps) * step;
  }
};

// Steps along a scale on which each power of two below the knee takes one unit.
template <class Real>
struct TaperedSteps {
  static constexpr Real across = 0;  // NOLINT(readability-identifier-naming): as in EvenSteps
  double step;
  double knee;

  constexpr TaperedSteps(const Plan& plan, const Pass& pass)
      : step(plan.step * (double(pass.share) / kWhole)), knee(plan.knee) {}

  [[nodiscard]] constexpr int32_t count(Real value, Real predicted) const {
    return nearest_code((to_scale(value) - to_scale(predicted)) / step);
  }
  [[nodiscard]] constexpr Real advance(Real predicted, int32_t steps) const {
    return steps == 0 ? predicted : from_scale(to_scale(predicted) + steps * step);
  }

 private:
  static constexpr double kSmallest = std::numeric_limits<Real>::min();

  static constexpr double octaves(double size) {
    const int64_t bits = std::bit_cast<int64_t>(size) - std::bit_cast<int64_t>(kSmallest);
    return bits > 0 ? static_cast<double>(bits) * 0x1p-52 : 0;
  }
  [[nodiscard]] constexpr double to_scale(double value) const {
    const double size = std::abs(value);
    const double place = size < knee ? octaves(size) : octaves(knee) + (size - knee) / knee;
    return value < 0 ? -place : place;
  }
  [[nodiscard]] constexpr Real from_scale(double place) const {
    const double above = std::abs(place) - octaves(knee);
    const double size = above < 0
                            ? std::bit_cast<double>(std::bit_cast<int64_t>(kSmallest) +
                                                    static_cast<int64_t>(std::abs(place) * 0x1p52))
                            : knee + above * knee;
    return static_cast<Real>(place < 0 ? -size : size);
  }
};

}  // namespace sluice::multilevel
