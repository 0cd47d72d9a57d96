// One block of f32 or f64 values to a payload and back. Call these, and make_plan(), in the default
// floating-point environment. No byte depends on the number of threads.
#pragma once

#include "engine/multilevel/planner.h"
#include "engine/workers.h"

namespace sluice::multilevel {

// Beyond this many values that fail the promise, the codec does not suit a block.
constexpr size_t most_patches(uint32_t count) { return count / 16 + 8; }

// Returns the payload's length, and writes it if it fits. Returns 0 after most_patches().
size_t encode(Type type, const Plan& plan, const Bounds& bounds, Bytes block, MutableBytes payload,
              unsigned threads);

// For a caller with other work for the same threads.
unsigned useful_threads(Type type, Bytes block, unsigned allowed);
size_t encode(Type type, const Plan& plan, const Bounds& bounds, Bytes block, MutableBytes payload,
              Workers& workers);

// Fills `block`, and returns how much of the payload was used. Throws an Error if it is damaged.
size_t decode(Type type, Bytes payload, MutableBytes block, unsigned threads);

}  // namespace sluice::multilevel
