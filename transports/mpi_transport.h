#pragma once

#include <mpi.h>

#include <memory>

#include "transports/transport.h"

namespace sluice {

// Carries pieces on `comm`, which it takes over, and whose errors must be returned.
std::unique_ptr<Transport> make_mpi_transport(MPI_Comm comm, int largest_tag);

}  // namespace sluice
