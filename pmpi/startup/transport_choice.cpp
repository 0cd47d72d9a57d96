#include "pmpi/startup/transport_choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "pmpi/job.h"
#include "transports/fabric_transport.h"
#include "transports/mpi_transport.h"

namespace sluice::pmpi {
namespace {

int64_t sum_over_job(int64_t mine) {
  PMPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_INT64_T, MPI_SUM, job.own_comm);
  return mine;
}

template <class Step>
bool succeeds_everywhere(Step step) {
  std::string cause;
  try {
    step();
  } catch (const Error& error) {
    cause = error.what();
  }
  int first = cause.empty() ? job.size : job.rank;
  PMPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, job.own_comm);
  if (first == job.size) return true;
  const int64_t failed = sum_over_job(cause.empty() ? 0 : 1);
  if (first == job.rank) {
    warn(fmt::format("SLUICE_TRANSPORT={} cannot start on {} of {} ranks: {}",
                     name_of(settings().transport), failed, job.size, cause));
  }
  return false;
}

std::vector<std::vector<std::byte>> gather_addresses(std::vector<std::byte> mine) {
  std::vector<int> lengths(job.size);
  const int length = static_cast<int>(mine.size());
  PMPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, job.own_comm);
  const int longest = std::ranges::max(lengths);
  mine.resize(longest);
  std::vector<std::byte> all(mine.size() * job.size);
  PMPI_Allgather(mine.data(), longest, MPI_BYTE, all.data(), longest, MPI_BYTE, job.own_comm);
  std::vector<std::vector<std::byte>> addresses;
  for (int rank = 0; rank < job.size; ++rank) {
    const std::byte* first = all.data() + mine.size() * rank;
    addresses.emplace_back(first, first + lengths[rank]);
  }
  return addresses;
}

// UCX finds a common provider for each pair of ranks. libfabric would misread the addresses.
void require_common_provider(const std::string& mine) {
  std::array<char, 128> first{};
  mine.copy(first.data(), first.size() - 1);
  const std::string own = first.data();
  PMPI_Bcast(first.data(), first.size(), MPI_CHAR, 0, job.own_comm);
  if (settings().transport == TransportKind::ofi && own != first.data()) {
    throw Error(Cause::bad_input,
                fmt::format("the provider is {} here but {} on rank 0. Name one in FI_PROVIDER",
                            own, first.data()));
  }
  if (settings().transport == TransportKind::ofi && own == "shm" && job.hosts.count > 1) {
    throw Error(Cause::bad_input, "the provider shm reaches no other host. See FI_PROVIDER");
  }
}

std::unique_ptr<Transport> start_fabric() {
  std::unique_ptr<Fabric> fabric;
  std::vector<std::byte> address;
  FabricDescription description;
  const bool opened = succeeds_everywhere([&] {
    fabric = open_fabric(settings().transport, {.ranks = job.size});
    address = fabric->address();
    description = fabric->describe();
  });
  if (!opened || !succeeds_everywhere([&] { require_common_provider(description.provider); })) {
    return nullptr;
  }
  job.network_card = description.card;

  FabricJob peers{job.rank, gather_addresses(std::move(address)), sum_over_job};
  peers.patience_seconds = std::max(peers.patience_seconds, settings().startup_timeout_seconds);
  std::unique_ptr<Transport> transport;
  const bool started = succeeds_everywhere(
      [&] { transport = make_fabric_transport(std::move(fabric), std::move(peers)); });
  return started ? std::move(transport) : nullptr;
}

}  // namespace

std::unique_ptr<Transport> start_transport() {
  if (settings().transport != TransportKind::mpi) return start_fabric();
  MPI_Comm frames = MPI_COMM_NULL;
  PMPI_Comm_dup(job.own_comm, &frames);
  return make_mpi_transport(frames, job.largest_tag);
}

}  // namespace sluice::pmpi
