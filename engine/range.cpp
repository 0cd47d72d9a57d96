#include "engine/range.h"

#include <algorithm>
#include <cmath>

#include "engine/fp_environment.h"
#include "engine/pack/kernels.h"

namespace sluice {
namespace {

template <class Real>
void extend(Range& range, Bytes values, const SpecialValues<Real>& special) {
  const size_t count = values.size() / sizeof(Real);
  const size_t bulk = count - count % pack::kBatch;
  pack::kernels().of<Real>().extend_range(special, values.data(), bulk, range);
  pack::reference_kernels().of<Real>().extend_range(special, values.data() + bulk * sizeof(Real),
                                                    count - bulk, range);
  // Which zero came first depends on the target.
  range.min += 0.0;
  range.max += 0.0;
}

void extend_by_halves(Range& range, Bytes values, Type type, const FillValues& fill) {
  const SpecialValues<float> special(fill, type);
  alignas(64) std::array<uint32_t, 4 * pack::kTile> widened;
  while (values.size() >= 2) {
    const size_t count = std::min(widened.size(), values.size() / 2);
    pack::widen_all(type, values.first(2 * count), widened.data());
    extend(range, std::as_bytes(std::span(widened).first(count)), special);
    values = values.subspan(2 * count);
  }
}

// Never above the exact rel * (max - min), and equal to it where that is a double.
double relative_bound(double rel, const Range& range) {
  if (!(range.max > range.min)) return 0;
  const double scale = std::isinf(range.max - range.min) ? 2 : 1;
  const double high = range.max / scale;
  const double low = -range.min / scale;
  double width = high + low;
  const double part = width - high;
  if ((high - (width - part)) + (low - part) < 0) width = std::nextafter(width, 0);
  double bound = rel * width;
  // Below 2^-960 the product's rounding error may itself round to zero.
  if (std::fma(rel, width, -bound) < 0 || bound < power_of_two(-960)) {
    bound = std::nextafter(bound, 0);
  }
  return std::min(bound * scale, std::numeric_limits<double>::max());
}

}  // namespace

void extend_range(Range& range, Bytes values, Type type, const FillValues& fill) {
  in_default_fp_environment([&] {
    if (type == Type::f32) extend(range, values, SpecialValues<float>(fill));
    if (type == Type::f64) extend(range, values, SpecialValues<double>(fill));
    if (is_half(type)) extend_by_halves(range, values, type, fill);
  });
}

double absolute_bound(const Mode& mode, const Range& range) {
  return in_default_fp_environment([&] {
    if (mode.off) return 0.0;
    if (!(mode.rel > 0)) return mode.abs > 0 ? mode.abs : 0.0;
    const double relative = relative_bound(mode.rel, range);
    return mode.abs > 0 ? std::min(mode.abs, relative) : relative;
  });
}

}  // namespace sluice
