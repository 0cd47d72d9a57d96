// The constants of a tapered grid, which numbers magnitudes from zero upwards. Below the knee they
// keep `digits` bits of their fraction; from there on they are multiples of the step.
#pragma once

#include <limits>

#include "engine/bits.h"

namespace sluice::pack {

template <class Real>
struct Taper {
  using Bits = BitsOf<Real>;

  Real step;
  Real knee;
  int dropped;  // bits of a fraction below the knee; at least 1
  Bits knee_number;
  Bits offset;  // from the knee on, a number is this plus the steps

  Taper(int exponent, int digits)
      : step(static_cast<Real>(power_of_two(exponent))),
        knee(static_cast<Real>(power_of_two(exponent + digits))),
        dropped(std::numeric_limits<Real>::digits - 1 - digits),
        knee_number(std::bit_cast<Bits>(knee) >> dropped),
        offset(knee_number - (Bits{1} << digits)) {}
};

// A decoder takes so much of the steps of an f64. Only a damaged frame has more.
inline constexpr uint64_t kStepsMask = (uint64_t{1} << 52) - 1;

}  // namespace sluice::pack
