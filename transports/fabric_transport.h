// The transport over UCX or libfabric. It uses no MPI.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "config/choices.h"
#include "transports/fabric.h"
#include "transports/transport.h"

namespace sluice {

// Loads libsluice-ucx.so or libsluice-ofi.so and opens it, or throws an Error that says why not.
std::unique_ptr<Fabric> open_fabric(TransportKind kind, const FabricRequest& request);

struct FabricJob {
  int rank = 0;
  std::vector<std::vector<std::byte>> addresses;  // of all ranks

  // The sum of all ranks' values. Collective; only drain() calls it.
  std::function<int64_t(int64_t)> sum;

  // A peer that is waited for and answers nothing for so long counts as dead.
  double patience_seconds = 60;
};

// A rank holds at most this much from one peer, besides the pieces that it is asking for.
inline constexpr size_t kUnaskedBytes = 4 << 20;

// It moves pieces even while nobody calls it, with a thread that sleeps otherwise.
std::unique_ptr<Transport> make_fabric_transport(std::unique_ptr<Fabric> fabric, FabricJob job);

}  // namespace sluice
