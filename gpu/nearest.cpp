#include "gpu/nearest.h"

#include <climits>
#include <cstdlib>
#include <memory>

namespace sluice::gpu {
namespace {

// The number of CPUs in the smallest part of the machine that holds the GPU and one of `cpus`.
int distance(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, const std::string& bus_id) {
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, bus_id.c_str());
  if (device == nullptr) return INT_MAX;
  hwloc_obj_t part = hwloc_get_non_io_ancestor_obj(topology, device);
  while (part->parent != nullptr && hwloc_bitmap_intersects(part->cpuset, cpus) == 0) {
    part = part->parent;
  }
  return hwloc_bitmap_weight(part->cpuset);
}

size_t rank_on_host() {
  for (const char* name : {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"}) {
    if (const char* rank = std::getenv(name)) return std::strtoul(rank, nullptr, 10);
  }
  return 0;
}

}  // namespace

size_t nearest_gpu(hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                   const std::vector<std::string>& bus_ids, size_t turn) {
  std::vector<size_t> nearest;
  int least = INT_MAX;
  for (size_t gpu = 0; gpu < bus_ids.size(); ++gpu) {
    const int found = distance(topology, cpus, bus_ids[gpu]);
    if (found < least) nearest.clear();
    least = std::min(least, found);
    if (found == least) nearest.push_back(gpu);
  }
  return nearest[turn % nearest.size()];
}

size_t nearest_gpu(const std::vector<std::string>& bus_ids) {
  hwloc_topology_t topology = nullptr;
  if (bus_ids.size() == 1 || hwloc_topology_init(&topology) != 0) return 0;
  const std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)> owner(topology,
                                                                          hwloc_topology_destroy);
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> cpus(hwloc_bitmap_alloc_full(),
                                                                       hwloc_bitmap_free);
  hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  // These would start other vendors' runtimes, or talk to a display.
  for (const char* probe : {"opencl", "gl", "levelzero", "rsmi"}) {
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, probe);
  }
  if (hwloc_topology_load(topology) != 0) return rank_on_host() % bus_ids.size();
  hwloc_get_cpubind(topology, cpus.get(), HWLOC_CPUBIND_PROCESS);
  return nearest_gpu(topology, cpus.get(), bus_ids, rank_on_host());
}

}  // namespace sluice::gpu
