#include "pmpi/coll/dispatch.h"

#include "pmpi/coll/relay.h"
#include "pmpi/coll/sums.h"
#include "pmpi/p2p/requests.h"

namespace sluice::pmpi {
namespace {

// A nonblocking call begins all its parts at once, which does not scale further.
constexpr int kMostNonblockingRanks = 64;

// Without a vote, a root that sends to each peer must not be slower than MPI's own tree.
constexpr int kMostRanksOfAutomaticIbcast = 3;

int move_parts(Call& call, Collective collective, Algorithm algorithm) {
  if (algorithm == Algorithm::direct) return run_direct(call, 1);
  Courier courier(call);
  if (collective == Collective::allgather) {
    const UserBuffer own = call.out(call.team->rank()).data();
    ring_allgather(call, courier, own, call.mode_for(own),
                   [&](int rank) { return call.in(rank).data(); });
    return courier.finish();
  }
  const Tree tree(*call.team, call.root, algorithm);
  if (collective == Collective::bcast) {
    const UserBuffer data = (tree.is_root() ? call.out : call.in)(call.root).data();
    tree_bcast(call, courier, tree, data, call.mode_for(data), false);
  } else {
    (collective == Collective::gather ? tree_gather : tree_scatter)(call, courier, tree);
  }
  return courier.finish();
}

// A rank's whole input, of which a reduce_scatter's parts are consecutive blocks.
UserBuffer input_of(const Call& call, Collective collective) {
  Part whole;
  for (int rank = collective == Collective::reduce_scatter ? call.team->size() - 1 : 0; rank >= 0;
       --rank) {
    const Part block = call.out(rank);
    if (block.count > 0) whole = {block.buffer, whole.count + block.count, block.type};
  }
  return whole.data();
}

// Nothing if the sums turn out to need MPI's exact ones.
std::optional<int> run(Call& call, Collective collective, Algorithm algorithm) {
  if (call.family != Family::reduce) return move_parts(call, collective, algorithm);
  const double bound = agree_on_bound(call, input_of(call, collective));
  if (bound == 0) return std::nullopt;
  if (collective == Collective::reduce_scatter) return sum_and_scatter(call, bound);
  return (collective == Collective::reduce ? sum_to_root : sum_to_all)(call, algorithm, bound);
}

struct PartSizes {
  uint64_t small_out = 0;
  uint64_t large_out = 0;
};

PartSizes part_sizes(const Call& call, MPI_Comm comm) {
  PartSizes sizes;
  const int ranks = peers_in(comm);
  const int me = is_inter(comm) ? MPI_UNDEFINED : rank_in(comm);
  if (call.root >= ranks) return sizes;
  const bool all_peers = call.root == kNoRoot || call.root == me;
  for (int peer = all_peers ? 0 : call.root, end = all_peers ? ranks : peer + 1; peer < end;
       ++peer) {
    const uint64_t out = call.out(peer).bytes();
    if (peer != me) (out < job.min_message_bytes ? sizes.small_out : sizes.large_out) += out;
  }
  return sizes;
}

// What this rank would have coded: one part, or in scatter and all-to-all one for each peer.
uint64_t plain_bytes(const Call& call, MPI_Comm comm, uint64_t part_bytes) {
  const uint64_t all = part_sizes(call, comm).large_out;
  return call.family == Family::scatter || call.family == Family::alltoall
             ? all
             : std::min(all, part_bytes);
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

bool is_settled(MPI_Comm comm) {
  const Turn turn;
  const std::shared_ptr<Team>& team = Communicator::of(comm)->team;
  return team && team->is_settled();
}

bool join_for_large_parts(Call& call, MPI_Comm comm, bool any_large) {
  const Turn turn;
  const std::optional<report::Skip> reason = join_team(call, comm, true);
  const PartSizes sizes = report::wanted() ? part_sizes(call, comm) : PartSizes{};
  report::count_skipped(report::Skip::too_small, sizes.small_out);
  if (!reason && any_large) return true;
  count_plain(call.family, reason.value_or(report::Skip::too_small), sizes.large_out);
  return false;
}

std::optional<int> try_uniform(Call& call, MPI_Comm comm, Collective collective, uint64_t bytes) {
  const Turn turn;
  std::optional<report::Skip> reason = join_team(call, comm, true);
  if (!reason) {
    const auto path = choose_path(call, collective, bytes);
    const auto* algorithm = std::get_if<Algorithm>(&path);
    if (algorithm != nullptr) {
      if (const auto error = run(call, collective, *algorithm)) return conclude(call, *error);
    }
    reason = algorithm != nullptr ? report::Skip::not_accelerated : std::get<report::Skip>(path);
  }
  if (report::wanted()) count_plain(call.family, *reason, plain_bytes(call, comm, bytes));
  return std::nullopt;
}

std::optional<int> try_nonblocking(Call& call, MPI_Comm comm, MPI_Request* request) {
  const Turn turn;
  std::optional<report::Skip> reason = join_team(call, comm, false);
  const bool automatic_bcast =
      call.family == Family::bcast && settings().policy == Policy::automatic;
  const int most_ranks = automatic_bcast ? kMostRanksOfAutomaticIbcast : kMostNonblockingRanks;
  if (!reason && call.team->size() > most_ranks) reason = report::Skip::not_accelerated;
  if (reason) {
    const PartSizes sizes = report::wanted() ? part_sizes(call, comm) : PartSizes{};
    count_plain(call.family, *reason, sizes.small_out + sizes.large_out);
    return std::nullopt;
  }
  *request = requests::issue({begin_direct(call), {}});
  return conclude(call, MPI_SUCCESS);
}

}  // namespace sluice::pmpi
