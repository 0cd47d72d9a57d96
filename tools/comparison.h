// Judges decoded values against their originals. It shares no code with the codecs that it judges.
#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "config/mode.h"
#include "engine/frame.h"

namespace sluice::tools {

class Comparison {
 public:
  explicit Comparison(const FillValues& fill) : fill_(fill) {}

  // Whole values that lie at `offset` and came from `frame`.
  void add(uint64_t offset, Bytes original, Bytes decoded, const FrameInfo& frame);

  // Bytes that must not differ.
  void add_exact(uint64_t offset, Bytes original, Bytes decoded);

  // After the last add(): holds all the values to this mode as well as to their frames' bounds.
  void hold_to(const Mode& mode);

  [[nodiscard]] double largest_error() const { return static_cast<double>(largest_error_); }
  [[nodiscard]] double largest_relative_error() const {
    return static_cast<double>(largest_relative_error_);
  }
  [[nodiscard]] double largest_bound() const { return largest_bound_; }
  [[nodiscard]] double psnr() const;  // in dB, over the range; infinite if nothing moved
  [[nodiscard]] const std::string& broken_promise() const { return broken_promise_; }

 private:
  template <class Format>
  void add_values(uint64_t offset, Bytes original, Bytes decoded, const FrameInfo& frame);
  void fail(std::string problem);

  FillValues fill_;
  // long double: the difference of two doubles, and its square, may not fit in one.
  long double largest_error_ = 0;
  long double largest_relative_error_ = 0;
  long double squared_errors_ = 0;
  double min_ = std::numeric_limits<double>::infinity();
  double max_ = -std::numeric_limits<double>::infinity();
  double largest_bound_ = 0;
  uint64_t values_ = 0;
  std::string broken_promise_;  // the first
};

}  // namespace sluice::tools
