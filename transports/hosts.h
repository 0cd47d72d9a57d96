// Where the ranks of a job run, and how fast the network between them is.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <vector>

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

// Times the link between two hosts, of which there must be several, for about 20 ms. Collective.
Link measure_link(MPI_Comm comm, const Hosts& hosts);

}  // namespace sluice
