// This machine as hwloc sees it, for all that place work near a device.
#pragma once

#include <hwloc.h>

#include <memory>

namespace sluice {

using Machine = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// Holds only the CPUs that the job's cgroup allows. Null if the machine cannot be read. Finding
// the PCI devices is the slow part.
inline Machine load_machine(bool with_devices) {
  hwloc_topology_t topology = nullptr;
  const bool made = hwloc_topology_init(&topology) == 0;
  Machine machine(made ? topology : nullptr, hwloc_topology_destroy);
  if (!made) return machine;
  if (with_devices) hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
  // These would start other vendors' runtimes, or talk to a display.
  for (const char* probe : {"opencl", "gl", "levelzero", "rsmi"}) {
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, probe);
  }
  if (hwloc_topology_load(topology) != 0) machine.reset();
  return machine;
}

// The number of CPUs in the smallest part of the machine that holds `object` and one of `cpus`.
inline int distance(hwloc_topology_t topology, hwloc_obj_t object, hwloc_const_cpuset_t cpus) {
  hwloc_obj_t part = hwloc_get_non_io_ancestor_obj(topology, object);
  while (part->parent != nullptr && hwloc_bitmap_intersects(part->cpuset, cpus) == 0) {
    part = part->parent;
  }
  return hwloc_bitmap_weight(part->cpuset);
}

}  // namespace sluice
