#include "pmpi/coll/dispatch.h"

#include "pmpi/p2p/requests.h"

namespace sluice::pmpi {
namespace {

// A nonblocking call begins all its parts at once, which does not scale further.
constexpr int kMostNonblockingRanks = 64;

int run(Call& call, Collective /*collective*/, Algorithm /*algorithm*/) { return run_direct(call, 1); }

// What this rank would have coded: one part, or in scatter and all-to-all one for each peer.
uint64_t plain_bytes(const Call& call, MPI_Comm comm, uint64_t part_bytes) {
  const uint64_t all = part_sizes(call, comm).large_out;
  return call.family == Family::scatter || call.family == Family::alltoall ? all : std::min(all, part_bytes);
}

}  // namespace

void count_plain(Family family, report::Skip reason, uint64_t bytes) {
  if (InsideMpi::now()) return;
  report::count_call(family, false);
  report::count_skipped(reason, bytes);
}

int conclude(const Call& call, int error) {
  report::count_call(call.family, call.compressed);
  return error == MPI_SUCCESS ? error : call.comm->raise(error);
}

PartSizes part_sizes(const Call& call, MPI_Comm comm) {
  PartSizes sizes;
  int inter = 0;
  int ranks = 0;
  PMPI_Comm_test_inter(comm, &inter);
  (inter != 0 ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &ranks);
  const int me = inter != 0 ? MPI_UNDEFINED : rank_in(comm);
  const bool all_peers = call.root == kNoRoot || call.root == me;
  for (int peer = all_peers ? 0 : call.root, end = all_peers ? ranks : peer + 1; peer < end; ++peer) {
    const uint64_t out = call.out(peer).bytes();
    if (peer != me) (out < job.min_message_bytes ? sizes.small_out : sizes.large_out) += out;
    sizes.any_large = sizes.any_large || std::max(out, call.in(peer).bytes()) >= job.min_message_bytes;
  }
  return sizes;
}

std::optional<int> try_uniform(Call& call, MPI_Comm comm, Collective collective, uint64_t bytes) {
  const Turn turn;
  std::optional<report::Skip> reason = join_team(call, comm, true);
  if (!reason) {
    const auto path = choose_path(call, collective, bytes);
    if (const auto* algorithm = std::get_if<Algorithm>(&path)) {
      return conclude(call, run(call, collective, *algorithm));
    }
    reason = std::get<report::Skip>(path);
  }
  if (report::wanted()) count_plain(call.family, *reason, plain_bytes(call, comm, bytes));
  return std::nullopt;
}

std::optional<int> try_nonblocking(Call& call, MPI_Comm comm, MPI_Request* request) {
  const Turn turn;
  std::optional<report::Skip> reason = join_team(call, comm, false);
  if (!reason && call.team->size() > kMostNonblockingRanks) reason = report::Skip::not_accelerated;
  if (reason) {
    const PartSizes sizes = report::wanted() ? part_sizes(call, comm) : PartSizes{};
    count_plain(call.family, *reason, sizes.small_out + sizes.large_out);
    return std::nullopt;
  }
  *request = requests::issue({begin_direct(call), {}});
  return conclude(call, MPI_SUCCESS);
}

}  // namespace sluice::pmpi
