// Tells the values that mean something by their bit patterns.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "config/mode.h"
#include "engine/bits.h"
#include "engine/half.h"

namespace sluice {

template <class Real>
struct SpecialValues {
  using Bits = BitsOf<Real>;
  static constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  static constexpr Bits kSmallestNormal = std::bit_cast<Bits>(std::numeric_limits<Real>::min());
  static constexpr Bits kInfinity = std::bit_cast<Bits>(std::numeric_limits<Real>::infinity());

  Bits too_large = kInfinity;  // from this magnitude on, a value is missing
  std::array<Bits, 4> fills{kInfinity, kInfinity, kInfinity, kInfinity};

  // For a 16-bit `type`, these are its own nearest values, widened to f32.
  explicit SpecialValues(const FillValues& fill, Type type = Type::bytes) {
    const auto nearest = [&](double value) -> Bits {
      return sizeof(Real) == 4 && is_half(type) ? nearest_half(type, value) : bits_of(value);
    };
    if (fill.standard) {
      too_large = nearest(1e20);
      fills = {nearest(-999), nearest(-9999), nearest(1e10), nearest(-1e10)};
      return;
    }
    const auto count = static_cast<size_t>(std::clamp(fill.count, 0, 4));
    for (size_t i = 0; i < count; ++i) fills[i] = nearest(fill.values[i]);
  }

  static Bits bits_of(double value) { return std::bit_cast<Bits>(static_cast<Real>(value)); }

  // NaN, infinities and fill values: no part of a range.
  [[nodiscard]] bool missing(Bits bits) const {
    return (bits & ~kSign) >= too_large || bits == fills[0] || bits == fills[1] ||
           bits == fills[2] || bits == fills[3];
  }

  // Those, subnormals and -0. Rounding keeps +0 by itself.
  [[nodiscard]] bool keeps_bits(Bits bits) const {
    return missing(bits) || (bits != 0 && (bits & ~kSign) < kSmallestNormal);
  }
};

}  // namespace sluice
