// The constants of a tapered grid, which numbers magnitudes from zero upwards. Below the knee they
// keep `digits` bits of their fraction; from there on they are multiples of the step.
#pragma once

#include <limits>

#include "engine/bits.h"

namespace sluice::pack {

// A decoder takes so much of the steps of an f64. Only a damaged frame has more.
inline constexpr uint64_t kStepsMask = (uint64_t{1} << 52) - 1;

template <class Real>
struct Taper {
  using Bits = BitsOf<Real>;

  Real step;
  Real scale;  // 1 / step
  Real knee;
  int dropped;  // bits of a fraction below the knee; at least 1
  Bits knee_number;
  Bits offset;  // from the knee on, a number is this plus the steps

  constexpr Taper(int exponent, int digits)
      : step(static_cast<Real>(power_of_two(exponent))),
        scale(static_cast<Real>(power_of_two(-exponent))),
        knee(static_cast<Real>(power_of_two(exponent + digits))),
        dropped(std::numeric_limits<Real>::digits - 1 - digits),
        knee_number(std::bit_cast<Bits>(knee) >> dropped),
        offset(knee_number - (Bits{1} << digits)) {}

  // Twice the nearest number, ties to even, plus the sign. Only for values within reach.
  [[nodiscard]] constexpr Bits word_of(Bits value) const {
    const Bits size = value & (~Bits{0} >> 1);
    const Bits below = (size + (Bits{1} << (dropped - 1)) - 1 + (size >> dropped & 1)) >> dropped;
    // The sum leaves the nearest integer in the low bits.
    const auto steps = std::bit_cast<uint64_t>(std::bit_cast<Real>(size) * scale + 0x1p52);
    const auto above = static_cast<Bits>(offset + (steps & kStepsMask));
    return 2 * (std::bit_cast<Real>(size) < knee ? below : above) + (size != value ? 1 : 0);
  }

  [[nodiscard]] constexpr Real value_of(Bits word) const {
    const Bits number = word / 2;
    const Real size = number < knee_number
                          ? std::bit_cast<Real>(number << dropped)
                          : static_cast<Real>((number - offset) & kStepsMask) * step;
    return word % 2 == 0 ? size : -size;
  }
};

}  // namespace sluice::pack
