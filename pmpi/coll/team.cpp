#include "pmpi/coll/team.h"

#include <algorithm>
#include <mutex>
#include <numeric>
#include <unordered_set>

#include "pmpi/p2p/progress.h"
#include "transports/batch.h"

namespace sluice::pmpi {
namespace {

// A team dies wherever its communicator is freed, so the lanes have a lock of their own.
class Lanes {
 public:
  // In rotation, so that a freed lane rests for as long as possible.
  int take() {
    const std::lock_guard hold(mutex_);
    const int count = numbers_in(job.largest_tag);
    if (taken_.size() + 1 >= static_cast<size_t>(count)) {
      throw Error(Cause::no_space, "there are more communicators than MPI has tags");
    }
    do {
      latest_ = latest_ % (count - 1) + 1;
    } while (!taken_.insert(latest_).second);
    return latest_;
  }

  void give_back(int lane) {
    const std::lock_guard hold(mutex_);
    taken_.erase(lane);
  }

 private:
  std::mutex mutex_;
  std::unordered_set<int> taken_;
  int latest_ = 0;
};

Lanes& lanes = *new Lanes;

}  // namespace

Team::~Team() { lanes.give_back(lane_); }

std::shared_ptr<Team> Team::existing(const std::shared_ptr<Communicator>& comm) {
  if (!comm->team && comm->handle() == MPI_COMM_WORLD) {
    comm->team = std::make_shared<Team>();
    comm->team->rank_ = job.rank;
    comm->team->size_ = job.size;
    comm->team->hosts_ = job.hosts.count;
  }
  return comm->team && comm->team->size_ > 0 ? comm->team : nullptr;
}

std::shared_ptr<Team> Team::assemble(const std::shared_ptr<Communicator>& comm) {
  if (comm->team && comm->team->is_settled()) return existing(comm);
  if (!comm->team) comm->team = std::make_shared<Team>();
  if (!comm->is_inter() && all_run_sluice(comm->handle()))
    comm->team->exchange_members(comm->handle());
  return existing(comm);
}

void Team::exchange_members(MPI_Comm comm) {
  rank_ = rank_in(comm);
  size_ = size_of(comm);
  if (comm != MPI_COMM_WORLD) lane_ = lanes.take();
  const Member me{job.rank, lane_, job.hosts.neighbours.front()};
  members_.resize(size_);
  progress::block_in(
      [&] { return PMPI_Allgather(&me, 3, MPI_INT, members_.data(), 3, MPI_INT, comm); });

  by_host_.resize(size_);
  std::iota(by_host_.begin(), by_host_.end(), 0);
  std::ranges::stable_sort(by_host_, {}, [this](int rank) { return members_[rank].host; });
  hosts_ = 1;
  for (int i = 1; i < size_; ++i) {
    if (members_[by_host_[i]].host != members_[by_host_[i - 1]].host) ++hosts_;
  }
}

}  // namespace sluice::pmpi
