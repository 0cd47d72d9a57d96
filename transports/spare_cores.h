// Chooses where the progress threads of one host run. Knows no MPI.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "transports/topology.h"

namespace sluice {

// What a rank tells its host's leader, as plain bytes.
struct RankPlace {
  Cpus binding;
  int threads = 0;               // of the application; 0 if it does not say
  std::array<char, 128> card{};  // names as in "mlx5_0:1,eth0"; empty if unknown
};

RankPlace place_of_this_rank(std::string_view card);

// For each rank, the CPUs of a core that no rank needs, as near to its network card as can be.
// Ranks share a core only when there are too few, and all get none if no core is spare.
// Ranks that are free to move may be on any of their cores, so in place of one of those a thread
// gets all that are as near to the card, and the kernel finds the idle one.
std::vector<Cpus> choose_spare_cores(const Topology& topology, std::span<const RankPlace> ranks);

// The same on this machine, whose cards are looked for only if they can change the choice.
std::vector<Cpus> choose_spare_cores(std::span<const RankPlace> ranks);

}  // namespace sluice
