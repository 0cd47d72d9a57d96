// The algorithm in which each part goes straight to its rank, as a message of its own that the
// policy codes or leaves plain. Needs the Turn.
#pragma once

#include "pmpi/coll/call.h"
#include "pmpi/p2p/operation.h"

namespace sluice::pmpi {

// Moves the parts of at least `least_bytes`, a few at a time. Returns an error that is not yet
// raised.
int run_direct(Call& call, uint64_t least_bytes);

// Begins all parts at once, so that MPI can match them while the program is elsewhere.
OperationPtr begin_direct(Call& call);

}  // namespace sluice::pmpi
