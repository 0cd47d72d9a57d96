#pragma once

#include <mpi.h>

namespace sluice::pmpi {

// Makes sure that every rank runs Sluice, and only then makes a private copy of MPI_COMM_WORLD.
// Throws an Error that names a rank which has not answered in time.
MPI_Comm call_the_roll(int rank, int size, double timeout_seconds);

}  // namespace sluice::pmpi
