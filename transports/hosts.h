// Where the ranks of a job run, and how fast the network between them is.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "transports/topology.h"

namespace sluice {

struct Link {
  double bytes_per_second = 0;  // of one host; 0 if unknown
  double latency_seconds = 0;
};

struct Hosts {
  int count = 1;
  std::vector<int> neighbours;  // the ranks on this host, ascending
  double ranks_per_core = 1;    // more where this host is oversubscribed
  Link link;

  [[nodiscard]] bool is_neighbour(int rank) const {
    return std::ranges::binary_search(neighbours, rank);
  }
};

// Collective. Leaves the link unknown.
Hosts find_hosts(MPI_Comm comm);

// The CPUs for this rank's progress thread, to give to bind_this_thread; none if its host has no
// spare core. `card` names the network card in use, if that is known. Collective, and reads the
// topology, so it is for jobs that want the thread.
Cpus find_spare_core(MPI_Comm comm, std::string_view card = {});

// Times the link between two hosts, of which there must be several, for about 20 ms. Collective.
Link measure_link(MPI_Comm comm, const Hosts& hosts);

}  // namespace sluice
