// What the wrappers of all collectives share: the quick way out for small calls, the choice of a
// path, and the report.
#pragma once

#include <vector>

#include "pmpi/coll/choice.h"
#include "pmpi/coll/direct.h"
#include "pmpi/p2p/progress.h"

namespace sluice::pmpi {

// The call's result, or nothing if it is left to MPI. These count the call in the report.
std::optional<int> try_uniform(Call& call, MPI_Comm comm, Collective collective, uint64_t bytes);
std::optional<int> try_nonblocking(Call& call, MPI_Comm comm, MPI_Request* request);

void count_plain(Family family, report::Skip reason, uint64_t bytes);
int conclude(const Call& call, int error);

// MPI's own collectives inside its I/O layer are not the program's.
inline bool is_the_programs(MPI_Comm comm) { return is_valid(comm) && !InsideMpi::now(); }

// Whether a call with parts of `bytes` is worth a look; if not, it is counted.
inline bool is_eligible(Family family, MPI_Comm comm, uint64_t bytes) {
  if (bytes >= job.min_message_bytes) return is_the_programs(comm);
  if (report::wanted()) count_plain(family, report::Skip::too_small, bytes);
  return false;
}

// For a call whose size every rank knows. `describe` gives the Call; `native` is MPI's own.
template <class Describe, class Native>
int uniform(Collective collective, MPI_Comm comm, uint64_t bytes, Describe describe,
            Native native) {
  if (is_eligible(family_of(collective), comm, bytes)) {
    Call call = describe();
    if (const auto result = try_uniform(call, comm, collective, bytes)) return *result;
  }
  progress::before_blocking();
  return native();
}

template <class Describe, class Native>
int nonblocking(MPI_Comm comm, MPI_Request* request, bool eligible, Describe describe,
                Native native) {
  if (eligible && request != nullptr) {
    Call call = describe();
    if (const auto result = try_nonblocking(call, comm, request)) return *result;
  }
  return native();
}

// The counts of a `v` call with those of the large parts set to zero.
template <class Count>
class SmallCounts {
 public:
  // `counts` is null where this rank's role ignores them.
  SmallCounts(const Count* counts, MPI_Comm comm, const PartOf& part_of) : counts_(counts) {
    const int ranks = size_of(comm);
    for (int rank = 0; counts != nullptr && rank < ranks; ++rank) {
      if (part_of(rank).bytes() < job.min_message_bytes) continue;
      if (changed_.empty()) changed_.assign(counts, counts + ranks);
      changed_[rank] = 0;
    }
  }

  [[nodiscard]] const Count* data() const { return changed_.empty() ? counts_ : changed_.data(); }

 private:
  const Count* counts_;
  std::vector<Count> changed_;
};

template <class Count>
Count small_count(Count count, MPI_Datatype type) {
  return bytes_of(count, type) < job.min_message_bytes ? count : 0;
}

// Whether the communicator's ranks have tried to form a team, which takes all of them.
bool is_settled(MPI_Comm comm);

// Whether this rank has large parts to move itself. Counts those that go plain.
bool join_for_large_parts(Call& call, MPI_Comm comm, bool any_large);

// For a call in which only its two ends know a part's size. Small parts go through MPI's own call,
// `native(only_small)`, and then the large ones directly. So no vote is needed.
template <class Describe, class Largest, class Native>
int varying(MPI_Comm comm, bool sound, Describe describe, Largest largest_part, Native native) {
  const auto natively = [&](bool only_small) {
    progress::before_blocking();
    return native(only_small);
  };
  if (!sound || !is_the_programs(comm)) return natively(false);
  const bool any_large = largest_part() >= job.min_message_bytes;
  if (!any_large && !report::wanted() && is_settled(comm)) return natively(false);

  Call call = describe();
  if (!join_for_large_parts(call, comm, any_large)) return natively(false);
  const int code = natively(true);
  const Turn turn;
  const int error = run_direct(call, job.min_message_bytes);
  return code != MPI_SUCCESS ? code : conclude(call, error);
}

}  // namespace sluice::pmpi
