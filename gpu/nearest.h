// Chooses a GPU for host buffers, in a thread that has not chosen one itself.
#pragma once

#include <hwloc.h>

#include <string>
#include <vector>

namespace sluice::gpu {

// Returns an index into `bus_ids`, which is not empty. Of the GPUs that are attached nearest to
// `cpus`, ranks take one each by their `turn`.
size_t nearest_gpu(hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                   const std::vector<std::string>& bus_ids, size_t turn);

// The same for this process on this machine.
size_t nearest_gpu(const std::vector<std::string>& bus_ids);

}  // namespace sluice::gpu
