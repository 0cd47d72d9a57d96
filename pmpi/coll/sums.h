// Sums within an absolute bound, however many ranks there are.
//
// The codec's step is a power of two, so a partial sum that has travelled is a whole number of
// steps, and adding such numbers in floating point is integer arithmetic. Adding a rank's input
// and coding the result thus rounds that input, once, and nothing else. Each rounding gets an
// equal share of the bound. NaN, infinities and values too large for the grid travel exactly, and
// add as they would in plain MPI.
#pragma once

#include "pmpi/coll/call.h"

namespace sluice::pmpi {

// Whether these arguments, and the settings, could allow a lossy sum. The same on every rank.
bool could_round_sum(MPI_Datatype type, MPI_Op operation);

// The bound on the sums of all ranks' `input`, or 0 if they must be exact. May communicate.
double agree_on_bound(const Call& call, const UserBuffer& input);

// The call's `out` and `in` give the input and the output; in reduce_scatter, a block for each
// rank. These return an error that is not yet raised.
int sum_to_root(Call& call, Algorithm algorithm, double bound);
int sum_to_all(Call& call, Algorithm algorithm, double bound);
int sum_and_scatter(Call& call, double bound);

}  // namespace sluice::pmpi
