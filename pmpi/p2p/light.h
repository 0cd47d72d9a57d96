// Light receives: short ones, which cost little more than MPI's own. The program holds a handle of
// ours, but no operation stands behind it. A call that completes requests lends MPI the native ones
// in their place, and looks afterwards at what came.
#pragma once

#include <span>
#include <vector>

#include "pmpi/p2p/begin.h"
#include "pmpi/p2p/requests.h"

namespace sluice::pmpi {

// Whether MPI may take a message alone: all of it that fits comes in the first batch, and nothing
// else of ours has to know of the receive.
inline bool can_be_light(const Message& receive) {
  return !job.threaded && !job.announces && !job.stages && receive.bytes() <= kChunkBytes &&
         !Stash::any();
}

int post_light(const Message& receive, MPI_Request* handle);

// Makes operations of those that are light, for the calls that leave a request to the program.
void make_heavy(int count, const MPI_Request* handles);

class LentRequests {
 public:
  LentRequests(int count, MPI_Request* handles);
  LentRequests(const LentRequests&) = delete;
  LentRequests& operator=(const LentRequests&) = delete;
  ~LentRequests();

  [[nodiscard]] bool any() const { return loans_.size() > first_; }

  // After a call that completes at most one. Both return the call's error code.
  int look_at_one(MPI_Status& status, int code);

  // `indices` says whose the statuses are; null if each request has its own.
  int look_at_many(std::span<MPI_Status> statuses, const int* indices, int code);

 private:
  struct Loan {
    int index;
    MPI_Request handle;  // ours; null once it is complete
    requests::Request* request;
  };

  int conclude(size_t loan, MPI_Status& status, int code);

  // Those of a call, from `first_` on, follow those of the calls that it is nested in.
  static inline auto& loans_ = *new std::vector<Loan>;
  size_t first_ = loans_.size();
  MPI_Request* handles_;
};

// These make a call that completes requests. It takes the place for their statuses.
template <class Call>
int complete_one(int count, MPI_Request* handles, MPI_Status* status, Call call) {
  if (!requests::any_light()) return call(status);
  LentRequests lent(count, handles);
  MPI_Status own;
  if (status == MPI_STATUS_IGNORE) status = &own;
  return lent.look_at_one(*status, call(status));
}

// `finished` and `indices` are null in the calls that complete all.
template <class Call>
int complete_many(int count, MPI_Request* handles, const int* finished, const int* indices,
                  MPI_Status* statuses, Call call) {
  if (!requests::any_light()) return call(statuses);
  LentRequests lent(count, handles);
  if (!lent.any()) return call(statuses);
  std::array<MPI_Status, 64> few;
  std::vector<MPI_Status> many;
  if (statuses == MPI_STATUSES_IGNORE) {
    if (std::cmp_greater(count, few.size())) many.resize(count);
    statuses = many.empty() ? few.data() : many.data();
  }
  const int code = call(statuses);
  if (code != MPI_SUCCESS && code != MPI_ERR_IN_STATUS) return code;
  const size_t filled = finished == nullptr ? count : std::max(*finished, 0);
  return lent.look_at_many({statuses, filled}, indices, code);
}

}  // namespace sluice::pmpi
