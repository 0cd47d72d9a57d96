// The cores and cards of this machine, and what is near what. Knows no MPI.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <vector>

#include "config/machine.h"

namespace sluice {

// By the numbers that the operating system gives them. Higher ones are left alone.
using Cpus = std::bitset<8192>;

Cpus cpus_of_this_thread();
bool bind_this_thread(const Cpus& cpus);  // false if the system refuses
std::string cpu_list(const Cpus& cpus);   // such as "0-3,8"

// A package, a NUMA node or a core.
struct MachinePart {
  unsigned number = 0;
  Cpus cpus;
  uint64_t memory_bytes = 0;
};

enum class CardKind { network, gpu, fpga };

struct Card {
  CardKind kind = CardKind::network;
  std::vector<std::string> names;  // such as ib0 and mlx5_0
  std::string bus_id;              // empty if it is not on PCI
  std::string model;
  bool rdma = false;
  Cpus near;
  hwloc_obj_t object = nullptr;
};

struct Topology {
  // Empty if the machine cannot be read. HWLOC_XMLFILE describes another one.
  explicit Topology(bool with_cards);

  // Both grow with the smallest part of the machine that holds the two.
  [[nodiscard]] int distance(const Card& card, const Cpus& cpus) const;
  [[nodiscard]] int distance(size_t core, const Cpus& cpus) const;

  Machine machine;
  std::vector<MachinePart> packages;
  std::vector<MachinePart> numa_nodes;
  std::vector<MachinePart> cores;
  std::vector<Card> cards;
};

}  // namespace sluice
