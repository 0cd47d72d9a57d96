#include "transports/hosts.h"

#include <hwloc.h>

#include <chrono>
#include <thread>

#include "transports/spare_cores.h"

namespace sluice {
namespace {

// Long enough to outlast a shaper's burst and TCP's slow start.
constexpr double kLongEnoughSeconds = 0.002;
constexpr double kBudgetSeconds = 0.02;
constexpr int kMostRepeats = 3;
constexpr int kSmallestProbe = 64 << 10;
constexpr int kLargestProbe = 4 << 20;
constexpr int kStop = 1;

// Answers each message with an empty one, so that only one direction is timed.
void echo(MPI_Comm comm) {
  std::vector<char> room(kLargestProbe);
  while (true) {
    MPI_Status status;
    PMPI_Recv(room.data(), kLargestProbe, MPI_BYTE, 0, MPI_ANY_TAG, comm, &status);
    if (status.MPI_TAG == kStop) return;
    PMPI_Send(nullptr, 0, MPI_BYTE, 0, 0, comm);
  }
}

Link time_link(MPI_Comm comm, int peer) {
  const std::vector<char> data(kLargestProbe);
  const auto round_trip = [&](int bytes) {
    const double start = PMPI_Wtime();
    PMPI_Send(data.data(), bytes, MPI_BYTE, peer, 0, comm);
    PMPI_Recv(nullptr, 0, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
    return std::max(PMPI_Wtime() - start, 1e-9);
  };
  const double idle = std::min({round_trip(0), round_trip(0), round_trip(0), round_trip(0)});
  const double deadline = PMPI_Wtime() + kBudgetSeconds;
  int bytes = kSmallestProbe;
  double seconds = 0;
  for (;; bytes *= 2) {
    seconds = round_trip(bytes);
    // A pause of either process would pass for a slow link, so a long time must come again.
    for (int again = 0; again < kMostRepeats && seconds > kLongEnoughSeconds + idle; ++again) {
      seconds = std::min(seconds, round_trip(bytes));
      if (PMPI_Wtime() > deadline) break;
    }
    if (bytes == kLargestProbe) seconds = std::min(seconds, round_trip(bytes));
    if (seconds > kLongEnoughSeconds + idle || bytes == kLargestProbe) break;
  }
  PMPI_Send(nullptr, 0, MPI_BYTE, peer, kStop, comm);
  return {bytes / std::max(seconds - idle, seconds / 2), idle / 2};
}

int count_cores() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return 0;
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
  const int cores =
      hwloc_topology_load(topology) == 0 ? hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE) : 0;
  hwloc_topology_destroy(topology);
  return cores;
}

}  // namespace

Hosts find_hosts(MPI_Comm comm) {
  MPI_Comm host = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  PMPI_Comm_rank(comm, &rank);
  PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
  PMPI_Comm_size(host, &size);
  Hosts hosts;
  hosts.neighbours.resize(size);
  PMPI_Allgather(&rank, 1, MPI_INT, hosts.neighbours.data(), 1, MPI_INT, host);
  const int leads = rank == hosts.neighbours[0] ? 1 : 0;
  PMPI_Allreduce(&leads, &hosts.count, 1, MPI_INT, MPI_SUM, comm);
  if (hosts.count > 1 && size > 1) {
    int cores = leads != 0 ? count_cores() : 0;  // reading the topology is slow, so one rank does
    PMPI_Bcast(&cores, 1, MPI_INT, 0, host);
    if (cores > 0) hosts.ranks_per_core = std::max(1.0, static_cast<double>(size) / cores);
  }
  PMPI_Comm_free(&host);
  return hosts;
}

Cpus find_spare_core(MPI_Comm comm, std::string_view card) {
  MPI_Comm host = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  PMPI_Comm_rank(host, &rank);
  PMPI_Comm_size(host, &size);
  const RankPlace own = place_of_this_rank(card);
  std::vector<RankPlace> places(rank == 0 ? size : 0);
  PMPI_Gather(&own, sizeof own, MPI_BYTE, places.data(), sizeof own, MPI_BYTE, 0, host);
  const std::vector<Cpus> chosen = rank == 0 ? choose_spare_cores(places) : std::vector<Cpus>();
  Cpus cpus;
  PMPI_Scatter(chosen.data(), sizeof cpus, MPI_BYTE, &cpus, sizeof cpus, MPI_BYTE, 0, host);
  PMPI_Comm_free(&host);
  return cpus;
}

Link measure_link(MPI_Comm comm, const Hosts& hosts) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  int peer = 0;
  while (rank == 0 && hosts.is_neighbour(peer)) ++peer;
  PMPI_Bcast(&peer, 1, MPI_INT, 0, comm);

  Link link;
  if (rank == 0) link = time_link(comm, peer);
  if (rank == peer) echo(comm);
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Ibcast(&link, sizeof link, MPI_BYTE, 0, comm, &request);
  // Ranks that only wait leave their cores to the two that measure.
  for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE), done == 0;) {
    std::this_thread::sleep_for(std::chrono::microseconds(200));
  }
  return link;
}

}  // namespace sluice
