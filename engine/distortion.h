// The errors that a codec leaves in some values, as PSNR counts them.
#pragma once

#include <cmath>

#include "engine/frame.h"
#include "engine/special_values.h"

namespace sluice {

// Values of any type as numbers; NaN stands for all that are no part of a range.
class ValueReader {
 public:
  ValueReader(Type type, const FillValues& fill, Bytes values)
      : type_(type), narrow_(fill, type), wide_(fill), values_(values) {}

  [[nodiscard]] size_t size() const { return values_.size() / width_of(type_); }

  [[nodiscard]] double operator[](size_t at) const {
    if (type_ == Type::bytes) return std::to_integer<int>(values_[at]);
    if (type_ == Type::f64) {
      const auto bits = load<uint64_t>(&values_[8 * at]);
      return wide_.missing(bits) ? NAN : std::bit_cast<double>(bits);
    }
    const uint32_t bits = type_ == Type::f32 ? load<uint32_t>(&values_[4 * at])
                                             : widen_half(type_, load<uint16_t>(&values_[2 * at]));
    return narrow_.missing(bits) ? NAN : std::bit_cast<float>(bits);
  }

 private:
  Type type_;
  SpecialValues<float> narrow_;
  SpecialValues<double> wide_;
  Bytes values_;
};

struct Distortion {
  long double squares = 0;  // the square of a double may not fit in one
  double values = 0;

  void add(const ValueReader& original, const ValueReader& decoded, size_t first, size_t last,
           double weight = 1) {
    long double sum = 0;
    size_t counted = 0;
    for (size_t at = first; at < last; ++at) {
      const double error = original[at] - decoded[at];
      if (std::isnan(error)) continue;
      sum += static_cast<long double>(error) * error;
      ++counted;
    }
    squares += weight * sum;
    values += weight * static_cast<double>(counted);
  }

  void add(Type type, const FillValues& fill, Bytes original, Bytes decoded) {
    add({type, fill, original}, {type, fill, decoded}, 0, original.size() / width_of(type));
  }

  [[nodiscard]] long double mean_square() const { return values > 0 ? squares / values : 0; }
};

}  // namespace sluice
