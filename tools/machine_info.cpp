#include "tools/machine_info.h"

#include <fmt/format.h>

#include <climits>

#include "transports/topology.h"

namespace sluice::tools {
namespace {

using nlohmann::ordered_json;

std::vector<unsigned> parts_with(const std::vector<MachinePart>& parts, const Cpus& cpus) {
  std::vector<unsigned> numbers;
  for (const MachinePart& part : parts) {
    if ((part.cpus & cpus).any()) numbers.push_back(part.number);
  }
  return numbers;
}

ordered_json describe_parts(const Topology& topology, const std::vector<MachinePart>& parts) {
  ordered_json list = ordered_json::array();
  for (const MachinePart& part : parts) {
    list.push_back({{"number", part.number},
                    {"cores", parts_with(topology.cores, part.cpus).size()},
                    {"cpus", cpu_list(part.cpus)},
                    {"memory_bytes", part.memory_bytes},
                    {"packages", parts_with(topology.packages, part.cpus)}});
  }
  return list;
}

std::string label_of(const Card& card) {
  return card.names.empty() ? card.bus_id : card.names.front();
}

std::vector<std::string> nearest_network_cards(const Topology& topology, const Card& card) {
  std::vector<std::string> labels;
  int least = INT_MAX;
  for (const Card& other : topology.cards) {
    if (other.kind != CardKind::network) continue;
    const int found = topology.distance(other, card.near);
    if (found < least) labels.clear();
    least = std::min(least, found);
    if (found == least) labels.push_back(label_of(other));
  }
  return labels;
}

ordered_json describe_cards(const Topology& topology, CardKind kind) {
  ordered_json list = ordered_json::array();
  for (const Card& card : topology.cards) {
    if (card.kind != kind) continue;
    ordered_json entry{{"names", card.names},
                       {"bus_id", card.bus_id},
                       {"model", card.model},
                       {"near_cpus", cpu_list(card.near)},
                       {"near_numa_nodes", parts_with(topology.numa_nodes, card.near)}};
    if (kind == CardKind::network) {
      entry["rdma"] = card.rdma;
    } else {
      entry["near_network_cards"] = nearest_network_cards(topology, card);
    }
    list.push_back(entry);
  }
  return list;
}

std::string joined(const ordered_json& value) {
  if (!value.is_array()) return value.is_string() ? value.get<std::string>() : value.dump();
  std::string text;
  for (const ordered_json& item : value) text += (text.empty() ? "" : ", ") + joined(item);
  return text;
}

void print_parts(const char* label, const ordered_json& parts, bool show_package) {
  for (const ordered_json& part : parts) {
    fmt::print("  {:<14}cores: {}; CPUs: {}; {:.1f} GiB",
               fmt::format("{} {}", label, joined(part["number"])), joined(part["cores"]),
               joined(part["cpus"]), part["memory_bytes"].get<double>() / (1 << 30));
    if (show_package) fmt::print("; package {}", joined(part["packages"]));
    fmt::print("\n");
  }
}

void print_cards(const char* label, const ordered_json& cards) {
  if (cards.empty()) fmt::print("  {:<14}none found\n", label);
  for (const ordered_json& card : cards) {
    fmt::print("  {:<14}", label);
    for (const char* key : {"names", "bus_id", "model"}) {
      if (const std::string text = joined(card[key]); !text.empty()) fmt::print("{}; ", text);
    }
    fmt::print("{}near NUMA node {} (CPUs {})", card.value("rdma", false) ? "RDMA; " : "",
               joined(card["near_numa_nodes"]), joined(card["near_cpus"]));
    const std::string network = joined(card.value("near_network_cards", ordered_json::array()));
    fmt::print("{}{}\n", network.empty() ? "" : " and ", network);
  }
}

}  // namespace

ordered_json describe_machine() {
  const Topology topology(/*with_cards=*/true);
  return {{"cores", topology.cores.size()},
          {"packages", describe_parts(topology, topology.packages)},
          {"numa_nodes", describe_parts(topology, topology.numa_nodes)},
          {"network_cards", describe_cards(topology, CardKind::network)},
          {"gpus", describe_cards(topology, CardKind::gpu)},
          {"fpgas", describe_cards(topology, CardKind::fpga)}};
}

void print_machine(const ordered_json& machine) {
  fmt::print("\ntopology\n");
  if (machine["cores"] == 0) return fmt::print("  hwloc cannot read this machine\n");
  print_parts("package", machine["packages"], /*show_package=*/false);
  print_parts("NUMA node", machine["numa_nodes"], /*show_package=*/true);
  print_cards("network card", machine["network_cards"]);
  print_cards("GPU", machine["gpus"]);
  print_cards("FPGA", machine["fpgas"]);
}

}  // namespace sluice::tools
