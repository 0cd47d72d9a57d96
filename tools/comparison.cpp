#include "tools/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace sluice::tools {

template <class Float>
bool Comparison::is_fill(Float value) const {
  if (fill_.standard) {
    const Float size = std::abs(value);
    return value == -999 || value == -9999 || size == Float(1e10) || size >= Float(1e20);
  }
  return std::ranges::any_of(std::span(fill_.values).first(fill_.count),
                             [&](double fill) { return value == static_cast<Float>(fill); });
}

template <class Float>
void Comparison::add_values(uint64_t offset, Bytes original, Bytes decoded, double bound) {
  for (size_t at = 0; at + sizeof(Float) <= original.size(); at += sizeof(Float)) {
    Float before = 0;
    Float after = 0;
    std::memcpy(&before, &original[at], sizeof(Float));
    std::memcpy(&after, &decoded[at], sizeof(Float));
    const bool measured = std::isfinite(before) && !is_fill(before);
    if (measured) {
      ++values_;
      min_ = std::min<double>(min_, before);
      max_ = std::max<double>(max_, before);
    }
    if (std::memcmp(&before, &after, sizeof(Float)) == 0) continue;

    const long double error = std::abs(static_cast<long double>(before) - after);
    if (std::isfinite(error)) {
      largest_error_ = std::max(largest_error_, error);
      squared_errors_ += error * error;
    }
    const bool may_move = bound > 0 && measured && std::isnormal(before) &&
                          (bound >= 0.5 || before != std::trunc(before));
    if ((may_move && error <= bound) || !broken_promise_.empty()) continue;
    fail(fmt::format("at byte {}, {} became {}, but {}", offset + at, before, after,
                     may_move ? fmt::format("its bound is {}", bound) : "must keep its bits"));
  }
}

void Comparison::add(uint64_t offset, Bytes original, Bytes decoded, const FrameInfo& frame) {
  largest_bound_ = std::max(largest_bound_, frame.bound);
  switch (frame.type) {
    case Type::f32:
      return add_values<float>(offset, original, decoded, frame.bound);
    case Type::f64:
      return add_values<double>(offset, original, decoded, frame.bound);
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
