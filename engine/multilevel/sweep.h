// Goes through a block from its coarsest pass to its finest, predicting each from those before.
#pragma once

#include <vector>

#include "engine/frame.h"
#include "engine/multilevel/lattice.h"
#include "engine/multilevel/promise.h"
#include "engine/workers.h"

namespace sluice::multilevel {

// How many values a sweep needs to work in.
size_t sweep_room(const Lattice& lattice);

// Gives a code for each point but the first. Returns false as soon as more than `most_patches`
// values need one; else `patches` has their positions, in order.
template <class Real>
bool sweep_to_codes(const Plan& plan, const Bounds& bounds, Bytes block, int32_t* codes, Real* room,
                    size_t most_patches, std::vector<uint32_t>& patches, Workers& workers);

template <class Real>
void sweep_to_values(const Plan& plan, const int32_t* codes, MutableBytes block, Real* room,
                     Workers& workers);

}  // namespace sluice::multilevel
