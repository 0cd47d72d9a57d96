#include "tools/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

namespace sluice::tools {

namespace {

template <class Real>
struct Native {
  using Float = Real;
  static constexpr size_t kBytes = sizeof(Real);

  static Real read(const std::byte* from) {
    Real value = 0;
    std::memcpy(&value, from, sizeof value);
    return value;
  }
  static Real nearest(double value) { return static_cast<Real>(value); }
};

// A 16-bit type, whose values are read as floats.
template <int kFraction>
struct Half {
  using Float = float;
  static constexpr size_t kBytes = 2;
  static constexpr int kBias = (1 << (14 - kFraction)) - 1;

  static float read(const std::byte* from) {
    uint16_t bits = 0;
    std::memcpy(&bits, from, sizeof bits);
    const int exponent = (bits & 0x7fff) >> kFraction;
    const int fraction = bits % (1 << kFraction);
    const auto digits = static_cast<float>(fraction + (exponent == 0 ? 0 : 1 << kFraction));
    float size = std::ldexp(digits, std::max(exponent, 1) - kBias - kFraction);
    if (exponent > 2 * kBias) size = fraction == 0 ? HUGE_VALF : NAN;
    return bits >= 0x8000 ? -size : size;
  }
  static float nearest(double value) {
    const int unit = std::max(std::ilogb(value), 1 - kBias) - kFraction;
    return static_cast<float>(std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit));
  }
};

template <class Format>
class Fills {
 public:
  using Float = typename Format::Float;

  explicit Fills(const FillValues& fill) {
    const FillValues listed =
        fill.standard ? FillValues{false, 4, {-999, -9999, 1e10, -1e10}} : fill;
    for (int i = 0; i < listed.count; ++i) values_.push_back(Format::nearest(listed.values.at(i)));
    if (fill.standard) too_large_ = Format::nearest(1e20);
  }

  [[nodiscard]] bool has(Float value) const {
    return std::abs(value) >= too_large_ || std::ranges::count(values_, value) > 0;
  }

 private:
  std::vector<Float> values_;
  Float too_large_ = std::numeric_limits<Float>::infinity();
};

}  // namespace

template <class Format>
void Comparison::add_values(uint64_t offset, Bytes original, Bytes decoded,
                            const FrameInfo& frame) {
  const Fills<Format> fills(fill_);
  for (size_t at = 0; at + Format::kBytes <= original.size(); at += Format::kBytes) {
    const auto before = Format::read(&original[at]);
    const bool measured = std::isfinite(before) && !fills.has(before);
    if (measured) {
      ++values_;
      min_ = std::min<double>(min_, before);
      max_ = std::max<double>(max_, before);
    }
    if (std::memcmp(&original[at], &decoded[at], Format::kBytes) == 0) continue;

    const auto after = Format::read(&decoded[at]);
    const long double size = std::abs(before);
    const long double error = std::abs(static_cast<long double>(before) - after);
    if (std::isfinite(error)) {
      largest_error_ = std::max(largest_error_, error);
      if (size > 0) largest_relative_error_ = std::max(largest_relative_error_, error / size);
      squared_errors_ += error * error;
    }
    long double bound = frame.bound;
    if (frame.pwrel > 0) bound = std::min(bound, frame.pwrel * size);
    const bool ordinary = std::isnormal(before) && (bound >= 0.5 || before != std::trunc(before));
    const bool may_move = bound > 0 && measured && (ordinary || frame.codec == Codec::zfp);
    if ((may_move && error <= bound) || !broken_promise_.empty()) continue;
    fail(fmt::format("at byte {}, {} became {}, but {}", offset + at, before, after,
                     may_move ? fmt::format("its bound is {}", static_cast<double>(bound))
                              : "must keep its bits"));
  }
}

void Comparison::add(uint64_t offset, Bytes original, Bytes decoded, const FrameInfo& frame) {
  largest_bound_ = std::max(largest_bound_, frame.bound);
  switch (frame.type) {
    case Type::f16:
      return add_values<Half<10>>(offset, original, decoded, frame);
    case Type::bf16:
      return add_values<Half<7>>(offset, original, decoded, frame);
    case Type::f32:
      return add_values<Native<float>>(offset, original, decoded, frame);
    case Type::f64:
      return add_values<Native<double>>(offset, original, decoded, frame);
    case Type::bytes:
      return add_exact(offset, original, decoded);
  }
}

void Comparison::add_exact(uint64_t offset, Bytes original, Bytes decoded) {
  const auto differing = std::ranges::mismatch(original, decoded).in1;
  if (differing == original.end() || !broken_promise_.empty()) return;
  fail(fmt::format("byte {} differs", offset + (differing - original.begin())));
}

void Comparison::hold_to(const Mode& mode) {
  if (largest_error_ == 0) return;
  const long double range = static_cast<long double>(max_) - min_;
  if (!mode.lossy() || (mode.abs > 0 && largest_error_ > mode.abs) ||
      (mode.rel > 0 && largest_error_ > mode.rel * range)) {
    fail(fmt::format("an error of {} is more than {} allows", largest_error(), to_string(mode)));
  }
  if (mode.pwrel > 0 && largest_relative_error_ > mode.pwrel) {
    fail(fmt::format("an error of {} of a value's size is more than {} allows",
                     largest_relative_error(), to_string(mode)));
  }
}

double Comparison::psnr() const {
  if (squared_errors_ == 0) return std::numeric_limits<double>::infinity();
  const long double range = static_cast<long double>(max_) - min_;
  return static_cast<double>(10 * std::log10(range * range * values_ / squared_errors_));
}

void Comparison::fail(std::string problem) {
  if (broken_promise_.empty()) broken_promise_ = std::move(problem);
}

}  // namespace sluice::tools
