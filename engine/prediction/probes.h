// Where the runs of values begin that show the whole of an array. To map a page of a file costs
// more than to read a run, so all who look take the same places, and several share what one fault
// maps.
#pragma once

#include <algorithm>

#include "engine/prediction/outcome.h"

namespace sluice::prediction {

class Probes {
 public:
  static constexpr size_t kRunValues = 256;
  static constexpr size_t kWindows = 2048;
  static constexpr size_t kWindowBytes = 64 << 10;

  Probes(Type type, size_t bytes)
      : window_values_(kWindowBytes / width_of(type)),
        starts_(bytes / width_of(type) - kRunValues + 1),
        in_a_window_(std::clamp<size_t>(bytes / kChunkBytes * 8 / kWindows, 1, 4)) {}

  [[nodiscard]] size_t count() const { return kWindows * in_a_window_; }

  [[nodiscard]] size_t operator[](size_t index) const {
    constexpr size_t kSkew = 37;  // so that rows of a power of two put them in no one column
    const size_t first = scattered(index / in_a_window_, kWindows, starts_);
    const size_t shift = index % in_a_window_ * (window_values_ / in_a_window_ + kSkew);
    const size_t place = first / window_values_ * window_values_ + (first + shift) % window_values_;
    return place < starts_ ? place : first;
  }

 private:
  size_t window_values_;
  size_t starts_;
  size_t in_a_window_;
};

}  // namespace sluice::prediction
