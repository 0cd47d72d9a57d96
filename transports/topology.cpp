#include "transports/topology.h"

#include <fmt/format.h>
#include <sched.h>

#include <array>
#include <optional>

namespace sluice {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)>;
using SystemCpus = std::array<cpu_set_t, Cpus().size() / CPU_SETSIZE>;

Cpus cpus_in(hwloc_const_cpuset_t set) {
  Cpus cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu >= 0 && cpu < static_cast<int>(cpus.size());
       cpu = hwloc_bitmap_next(set, cpu)) {
    cpus.set(cpu);
  }
  return cpus;
}

Bitmap bitmap_of(const Cpus& cpus) {
  Bitmap set(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  for (size_t cpu = 0, left = cpus.count(); left > 0; ++cpu) {
    if (!cpus[cpu]) continue;
    hwloc_bitmap_set(set.get(), cpu);
    --left;
  }
  return set;
}

// Some virtual machines tell of no cores.
hwloc_obj_type_t core_type(hwloc_topology_t machine) {
  return hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_CORE) > 0 ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
}

std::vector<MachinePart> parts_of(hwloc_topology_t machine, hwloc_obj_type_t type) {
  std::vector<MachinePart> parts;
  for (hwloc_obj_t part = nullptr; (part = hwloc_get_next_obj_by_type(machine, type, part));) {
    // The system numbers cores anew in each package.
    const bool numbered = type != HWLOC_OBJ_CORE && part->os_index != HWLOC_UNKNOWN_INDEX;
    parts.push_back({numbered ? part->os_index : part->logical_index, cpus_in(part->cpuset),
                     part->total_memory});
  }
  return parts;
}

std::optional<CardKind> kind_of(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& pci) {
  constexpr int kXilinx = 0x10ee, kAltera = 0x1172, kNvidia = 0x10de, kAmd = 0x1002;
  constexpr int kIntel = 0x8086;
  constexpr int kNetwork = 0x02, kDisplay = 0x03, kAccelerator = 0x12, kInfiniBand = 0x0c06;
  const int vendor = pci.vendor_id;
  const int family = pci.class_id >> 8;
  if (family == kNetwork || pci.class_id == kInfiniBand) return CardKind::network;
  if (vendor == kXilinx || vendor == kAltera) {
    // One card shows a function for its management and one for its user.
    return pci.func == 0 ? std::optional(CardKind::fpga) : std::nullopt;
  }
  // Other vendors' displays are the consoles of servers.
  const bool makes_gpus = vendor == kNvidia || vendor == kAmd || vendor == kIntel;
  if ((family == kDisplay && makes_gpus) || (family == kAccelerator && vendor == kAmd)) {
    return CardKind::gpu;
  }
  return std::nullopt;
}

Card card_at(hwloc_topology_t machine, hwloc_obj_t object, CardKind kind) {
  Card card;
  card.kind = kind;
  card.object = object;
  card.near = cpus_in(hwloc_get_non_io_ancestor_obj(machine, object)->cpuset);
  return card;
}

void add_name(Card& card, hwloc_obj_t system_device) {
  if (system_device->name != nullptr) card.names.emplace_back(system_device->name);
  card.rdma |= system_device->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS;
}

Card pci_card(hwloc_topology_t machine, hwloc_obj_t device, CardKind kind) {
  const auto& pci = device->attr->pcidev;
  Card card = card_at(machine, device, kind);
  card.bus_id = fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func);
  const char* model = hwloc_obj_get_info_by_name(device, "PCIDevice");
  card.model =
      model != nullptr ? model : fmt::format("{:04x}:{:04x}", pci.vendor_id, pci.device_id);
  for (hwloc_obj_t child = device->io_first_child; child != nullptr; child = child->next_sibling) {
    if (child->type == HWLOC_OBJ_OS_DEVICE) add_name(card, child);
  }
  return card;
}

std::vector<Card> cards_of(hwloc_topology_t machine) {
  std::vector<Card> cards;
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_pcidev(machine, device));) {
    if (const auto kind = kind_of(device->attr->pcidev)) {
      cards.push_back(pci_card(machine, device, *kind));
    }
  }
  for (hwloc_obj_t device = nullptr; (device = hwloc_get_next_osdev(machine, device));) {
    const auto type = device->attr->osdev.type;
    if (device->parent->type == HWLOC_OBJ_PCI_DEVICE) continue;
    if (type != HWLOC_OBJ_OSDEV_NETWORK && type != HWLOC_OBJ_OSDEV_OPENFABRICS) continue;
    add_name(cards.emplace_back(card_at(machine, device, CardKind::network)), device);
  }
  return cards;
}

}  // namespace

Cpus cpus_of_this_thread() {
  SystemCpus set{};
  Cpus cpus;
  if (sched_getaffinity(0, sizeof set, set.data()) != 0) return cpus.set();
  for (size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    cpus[cpu] = CPU_ISSET_S(cpu, sizeof set, set.data());
  }
  return cpus;
}

bool bind_this_thread(const Cpus& cpus) {
  SystemCpus set{};
  for (size_t cpu = 0; cpu < cpus.size(); ++cpu) {
    if (cpus[cpu]) CPU_SET_S(cpu, sizeof set, set.data());
  }
  return sched_setaffinity(0, sizeof set, set.data()) == 0;
}

std::string cpu_list(const Cpus& cpus) {
  const Bitmap set = bitmap_of(cpus);
  std::string list(hwloc_bitmap_list_snprintf(nullptr, 0, set.get()), ' ');
  hwloc_bitmap_list_snprintf(list.data(), list.size() + 1, set.get());
  return list;
}

Topology::Topology(bool with_cards) : machine(load_machine(with_cards)) {
  if (!machine) return;
  packages = parts_of(machine.get(), HWLOC_OBJ_PACKAGE);
  numa_nodes = parts_of(machine.get(), HWLOC_OBJ_NUMANODE);
  cores = parts_of(machine.get(), core_type(machine.get()));
  cards = cards_of(machine.get());
}

int Topology::distance(const Card& card, const Cpus& cpus) const {
  return sluice::distance(machine.get(), card.object, bitmap_of(cpus).get());
}

int Topology::distance(size_t core, const Cpus& cpus) const {
  hwloc_obj_t object = hwloc_get_obj_by_type(machine.get(), core_type(machine.get()), core);
  return sluice::distance(machine.get(), object, bitmap_of(cpus).get());
}

}  // namespace sluice
