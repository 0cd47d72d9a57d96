// What the encoder holds each decoded value to. Those that fail get their own bits back.
#pragma once

#include <cmath>

#include "engine/multilevel/quantiser.h"
#include "engine/special_values.h"

namespace sluice::multilevel {

struct Bounds {
  double absolute = 0;  // 0 for none; one of the two must be set
  double pwrel = 0;
  FillValues fill{};
};

template <class Real>
struct Promise {
  using Bits = BitsOf<Real>;
  struct Coded {
    int32_t code;
    Real rebuilt;
    bool fails;  // then it needs a mark or a patch
  };

  Real absolute;
  Real pwrel;
  SpecialValues<Real> special;
  std::array<Bits, kMarks> marks{};

  Promise(const Bounds& bounds, const Plan& plan)
      : absolute(bounds.absolute > 0 ? at_most(bounds.absolute) : kLargest),
        pwrel(at_most(bounds.pwrel)),
        special(bounds.fill) {
    for (size_t i = 0; i < kMarks; ++i) marks[i] = static_cast<Bits>(plan.marks[i]);
  }

  // Such a value says nothing of its neighbours: its prediction stands in for it.
  [[nodiscard]] constexpr bool is_masked(Bits bits) const {
    const Bits size = bits & ~special.kSign;
    return (size >= special.too_large) | (size < special.kSmallestNormal) |
           (bits == special.fills[0]) | (bits == special.fills[1]) | (bits == special.fills[2]) |
           (bits == special.fills[3]);
  }

  // Rounding is monotonic, so a rounded error below a rounded bound is truly within it.
  template <bool kPointwise>
  [[nodiscard]] constexpr bool holds(Real value, Real rebuilt) const {
    constexpr Real kWholeFrom = 1 / std::numeric_limits<Real>::epsilon();
    const Real size = std::abs(value);
    const Real error = std::abs(value - rebuilt);
    Real bound = absolute;
    if constexpr (kPointwise) bound = pwrel * size < bound ? pwrel * size : bound;
    const bool whole = (size >= kWholeFrom) | ((size + kWholeFrom) - kWholeFrom == size);
    return (error == 0) | ((error < bound) & !(whole & (bound <= Real(0.5))));
  }

  template <class Steps>
  [[nodiscard]] constexpr Coded code(const Steps& steps, Real value, Real predicted) const {
    constexpr bool kPointwise = std::is_same_v<Steps, TaperedSteps<Real>>;
    const bool masked = is_masked(std::bit_cast<Bits>(value));
    const int32_t count = steps.count(value, predicted) & -static_cast<int32_t>(!masked);
    const Real rebuilt = steps.advance(predicted, count);
    return {count, rebuilt, static_cast<bool>(masked | !holds<kPointwise>(value, rebuilt))};
  }

  // The code of a value that has a mark; else 0.
  [[nodiscard]] constexpr int32_t mark_of(Real value) const {
    Bits code = 0;
    for (size_t i = kMarks; i-- > 0;) {
      const auto match = -static_cast<Bits>(std::bit_cast<Bits>(value) == marks[i]);
      code = (code & ~match) | (static_cast<Bits>(kFirstMark + i) & match);
    }
    return static_cast<int32_t>(code);
  }

 private:
  static constexpr Real kLargest = std::numeric_limits<Real>::max();

  static Real at_most(double bound) {
    if (bound >= kLargest) return kLargest;
    const auto near = static_cast<Real>(bound);
    return near > bound ? std::nextafter(near, Real{0}) : near;
  }
};

}  // namespace sluice::multilevel
