// One block of f32 or f64 values to a payload and back, with libzfp. Call these in the default
// floating-point environment. No byte depends on the number of threads.
#pragma once

#include "engine/zfp/library.h"
#include "engine/zfp/plan.h"
#include "engine/zfp/promise.h"

namespace sluice::zfp {

// It needs a bound, a budget or both.
struct Request {
  Type type = Type::f32;
  std::span<const uint64_t> shape{};  // as for make_plan()
  Bounds bounds{};
  // For the whole payload. Only the bounds, and values that must stay exact, make it longer.
  std::optional<size_t> budget{};
};

struct Encoded {
  size_t bytes = 0;  // SIZE_MAX if there is only a budget, and that is too small for any fixed rate
  double bound = 0;  // no value moved further; at most Bounds::absolute, if that is set
};

// For a block of at least one value and at most kLargestBlock. Writes the payload if it fits.
Encoded encode(const Request& request, Bytes block, MutableBytes payload, unsigned threads);

// Fills `block`, and returns how much of the payload was used. Throws an Error if it is damaged.
size_t decode(Type type, Bytes payload, MutableBytes block, unsigned threads);

}  // namespace sluice::zfp
