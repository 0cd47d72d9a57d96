#include "gpu/nearest.h"

#include <climits>
#include <cstdlib>
#include <memory>

#include "config/machine.h"

namespace sluice::gpu {
namespace {

int distance_to(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, const std::string& bus_id) {
  hwloc_obj_t device = hwloc_get_pcidev_by_busidstring(topology, bus_id.c_str());
  return device == nullptr ? INT_MAX : distance(topology, device, cpus);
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
    const int found = distance_to(topology, cpus, bus_ids[gpu]);
    if (found < least) nearest.clear();
    least = std::min(least, found);
    if (found == least) nearest.push_back(gpu);
  }
  return nearest[turn % nearest.size()];
}

size_t nearest_gpu(const std::vector<std::string>& bus_ids) {
  if (bus_ids.size() == 1) return 0;
  const Machine machine = load_machine(/*with_devices=*/true);
  if (!machine) return rank_on_host() % bus_ids.size();
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> cpus(hwloc_bitmap_alloc_full(),
                                                                       hwloc_bitmap_free);
  hwloc_get_cpubind(machine.get(), cpus.get(), HWLOC_CPUBIND_PROCESS);
  return nearest_gpu(machine.get(), cpus.get(), bus_ids, rank_on_host());
}

}  // namespace sluice::gpu
