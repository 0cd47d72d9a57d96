#include "transports/spare_cores.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <tuple>

namespace sluice {
namespace {

bool meet(const Cpus& a, const Cpus& b) { return (a & b).any(); }

// The cores of one binding, and how many of them its ranks leave over.
struct CorePool {
  Cpus cpus;
  int spare = 0;
};

// Bindings that overlap become one pool.
std::vector<CorePool> pools_of_ranks(const Topology& topology, std::span<const RankPlace> ranks) {
  std::vector<CorePool> pools;
  for (const RankPlace& rank : ranks) {
    Cpus cpus;
    for (const MachinePart& core : topology.cores) {
      if (meet(core.cpus, rank.binding)) cpus |= core.cpus;
    }
    std::erase_if(pools, [&](const CorePool& pool) {
      if (!meet(pool.cpus, cpus)) return false;
      cpus |= pool.cpus;
      return true;
    });
    pools.push_back({.cpus = cpus});
  }
  for (CorePool& pool : pools) {
    const auto cores = static_cast<size_t>(std::ranges::count_if(
        topology.cores, [&](const MachinePart& core) { return meet(core.cpus, pool.cpus); }));
    const auto is_member = [&](const RankPlace& rank) { return meet(rank.binding, pool.cpus); };
    // A rank that was given several cores of its own is taken to have threads for them.
    const bool own = std::ranges::count_if(ranks, is_member) == 1 && cores < topology.cores.size();
    size_t needed = 0;
    for (const RankPlace& rank : ranks) {
      if (is_member(rank)) needed += rank.threads > 0 ? rank.threads : own ? cores : 1;
    }
    pool.spare = static_cast<int>(cores - std::min(cores, needed));
  }
  return pools;
}

std::vector<CorePool> spare_pools(const Topology& topology, std::span<const RankPlace> ranks) {
  std::vector<CorePool> pools = pools_of_ranks(topology, ranks);
  // One binding for all is a limit on the job, as taskset makes, and not a place for each rank.
  const bool confined = ranks.size() > 1 && std::ranges::all_of(ranks, [&](const RankPlace& rank) {
                          return rank.binding == ranks[0].binding;
                        });
  for (const MachinePart& core : topology.cores) {
    const auto holds = [&](const CorePool& pool) { return meet(pool.cpus, core.cpus); };
    if (!confined && std::ranges::none_of(pools, holds)) pools.push_back({core.cpus, 1});
  }
  std::erase_if(pools, [](const CorePool& pool) { return pool.spare == 0; });
  return pools;
}

bool is_named(const Card& card, const std::string& list) {
  return std::ranges::any_of(card.names, [&](const std::string& name) {
    const std::string fenced = "," + list + ",";
    return fenced.find("," + name + ",") != std::string::npos ||
           fenced.find("," + name + ":") != std::string::npos;
  });
}

// Of the cards that the rank names, or else as the libraries choose: RDMA first, then the nearest.
const Card* card_in_use(const Topology& topology, const RankPlace& rank) {
  const auto order = [&](const Card& card) {
    return std::tuple(card.kind != CardKind::network, !is_named(card, rank.card.data()), !card.rdma,
                      topology.distance(card, rank.binding));
  };
  const auto best = std::ranges::min_element(topology.cards, {}, order);
  return best != topology.cards.end() && best->kind == CardKind::network ? &*best : nullptr;
}

struct SpareCore {
  size_t core = 0;
  size_t pool = 0;
};

class CoreDealer {
 public:
  CoreDealer(const Topology& topology, std::span<const RankPlace> ranks)
      : topology_(topology), pools_(spare_pools(topology, ranks)), threads_(pools_.size()) {
    for (size_t core = 0; core < topology.cores.size(); ++core) {
      for (size_t pool = 0; pool < pools_.size(); ++pool) {
        if (meet(topology.cores[core].cpus, pools_[pool].cpus)) cores_.push_back({core, pool});
      }
    }
  }

  Cpus deal(const RankPlace& rank) {
    if (cores_.empty()) return {};
    const Card* card = card_in_use(topology_, rank);
    const auto from_card = [&](SpareCore spare) {
      return card != nullptr ? topology_.distance(*card, topology_.cores[spare.core].cpus) : 0;
    };
    std::vector<std::tuple<int, int, int>> costs;
    costs.reserve(cores_.size());
    for (const SpareCore spare : cores_) {
      costs.emplace_back(threads_[spare.pool] / pools_[spare.pool].spare, from_card(spare),
                         topology_.distance(spare.core, rank.binding));
    }
    const size_t best = std::ranges::min_element(costs) - costs.begin();
    const size_t pool = cores_[best].pool;
    ++threads_[pool];
    Cpus cpus;
    for (size_t i = 0; i < cores_.size(); ++i) {
      if (cores_[i].pool != pool || std::get<1>(costs[i]) != std::get<1>(costs[best])) continue;
      cpus |= topology_.cores[cores_[i].core].cpus;
    }
    return cpus;
  }

 private:
  const Topology& topology_;
  std::vector<CorePool> pools_;
  std::vector<int> threads_;  // dealt to each pool
  std::vector<SpareCore> cores_;
};

}  // namespace

RankPlace place_of_this_rank(std::string_view card) {
  RankPlace place{.binding = cpus_of_this_thread()};
  if (const char* threads = std::getenv("OMP_NUM_THREADS")) {
    place.threads = static_cast<int>(std::clamp(std::strtol(threads, nullptr, 10), 0L, 1L << 20));
  }
  for (const char* name : {"UCX_NET_DEVICES", "FI_VERBS_IFACE", "FI_TCP_IFACE"}) {
    const char* value = std::getenv(name);
    if (card.empty() && value != nullptr) card = value;
  }
  card.copy(place.card.data(), place.card.size() - 1);
  return place;
}

std::vector<Cpus> choose_spare_cores(const Topology& topology, std::span<const RankPlace> ranks) {
  CoreDealer dealer(topology, ranks);
  std::vector<Cpus> chosen;
  chosen.reserve(ranks.size());
  for (const RankPlace& rank : ranks) chosen.push_back(dealer.deal(rank));
  return chosen;
}

std::vector<Cpus> choose_spare_cores(std::span<const RankPlace> ranks) {
  const Topology topology(/*with_cards=*/false);
  const bool uniform = topology.packages.size() <= 1 && topology.numa_nodes.size() <= 1;
  if (uniform || spare_pools(topology, ranks).empty()) return choose_spare_cores(topology, ranks);
  return choose_spare_cores(Topology(/*with_cards=*/true), ranks);
}

}  // namespace sluice
