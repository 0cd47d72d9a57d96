// The algorithms that code each value once, and forward its frame as it is.
#pragma once

#include "pmpi/coll/courier.h"
#include "pmpi/coll/shapes.h"

namespace sluice::pmpi {

using BlockOf = std::function<UserBuffer(int rank)>;

// A ring moves this many chunks of each block at a time: enough to keep its links busy, and few
// enough that no rank can find its successor's window full while that waits too.
inline constexpr uint64_t kChunksPerLap = kParcelWindow / 3;

// With `round_root`, the root too ends up with the values that the others get.
void tree_bcast(Call& call, Courier& courier, const Tree& tree, const UserBuffer& data,
                const Mode& mode, bool round_root);

// These two need parts of one size.
void tree_gather(Call& call, Courier& courier, const Tree& tree);
void tree_scatter(Call& call, Courier& courier, const Tree& tree);

// Every rank, this one too, gets the same values for `own`, which may already be its block.
void ring_allgather(Call& call, Courier& courier, const UserBuffer& own, const Mode& mode,
                    const BlockOf& block_of);

}  // namespace sluice::pmpi
