#pragma once

#include <memory>

#include "transports/transport.h"

namespace sluice::pmpi {

// The transport that SLUICE_TRANSPORT names. If it cannot start on some rank, the first such rank
// says why and all return null. Collective.
std::unique_ptr<Transport> start_transport();

}  // namespace sluice::pmpi
