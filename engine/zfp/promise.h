// Which values zfp is not given, and what the others are held to. Also compiles for a GPU.
#pragma once

#include <cmath>

#include "engine/special_values.h"
#include "engine/zfp/layout.h"

namespace sluice::zfp {

struct Bounds {
  double absolute = 0;  // 0 for none
  double pwrel = 0;     // likewise
  FillValues fill{};
};

template <class Real>
struct Mask {
  using Bits = BitsOf<Real>;

  Bits too_large;
  std::array<Bits, 4> fills;
  Bits least_size;  // of any value that is hidden
  bool zeros;       // pwrel allows them no error

  explicit Mask(const Bounds& bounds) : zeros(bounds.pwrel > 0) {
    const SpecialValues<Real> special(bounds.fill);
    too_large = std::min(special.too_large, std::bit_cast<Bits>(Limits<Real>::kHuge));
    fills = special.fills;
    least_size = zeros ? 0 : too_large;
    for (const Bits fill : fills) least_size = std::min(least_size, fill & ~special.kSign);
  }

  [[nodiscard]] constexpr bool hides(Bits bits) const {
    const Bits size = bits & ~SpecialValues<Real>::kSign;
    return (size >= too_large) | (zeros & (size == 0)) | (bits == fills[0]) | (bits == fills[1]) |
           (bits == fills[2]) | (bits == fills[3]);
  }
};

// Rounding is monotonic, so a rounded error below a rounded bound is truly within it.
constexpr bool within(double error, double bound) { return error == 0 || error < bound; }

// From the largest difference as it was rounded in Real, a bound that no true one exceeds. It is
// never 0, which would promise the sign of a zero too.
template <class Real>
double bound_above(Real error) {
  return std::nextafter(error, std::numeric_limits<Real>::infinity());
}

}  // namespace sluice::zfp
