// The range of a message's values, and the bound that follows from it.
#pragma once

#include <limits>

#include "config/choices.h"
#include "config/mode.h"
#include "engine/frame.h"

namespace sluice {

// Of the finite values that are not fill values. Empty (min > max) if there is none.
struct Range {
  double min = std::numeric_limits<double>::infinity();
  double max = -std::numeric_limits<double>::infinity();
};

// Widens `range` to cover `values`.
void extend_range(Range& range, Bytes values, Type type, const FillValues& fill);

// The absolute bound that `abs` and `rel` together put on a message; 0 means lossless.
double absolute_bound(const Mode& mode, const Range& range);

}  // namespace sluice
