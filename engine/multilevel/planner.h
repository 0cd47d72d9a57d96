// Chooses a block's plan from two samples of its values.
#pragma once

#include <functional>
#include <span>

#include "config/choices.h"
#include "engine/frame.h"
#include "engine/multilevel/promise.h"

namespace sluice::multilevel {

// Copies the values at these positions of a block, wherever it lies, to `values`.
using Gather = std::function<void(std::span<const uint32_t> positions, MutableBytes values)>;

// For `count` values of f32 or f64, at least one. Only the two fastest axes of `shape` count, and
// it may be empty. The same values and bounds always give the same plan.
Plan make_plan(Type type, uint32_t count, std::span<const uint64_t> shape, const Bounds& bounds,
               const Gather& gather);
Plan make_plan(Type type, Bytes block, std::span<const uint64_t> shape, const Bounds& bounds);

}  // namespace sluice::multilevel
