// Collectives that go to MPI as they are, and are only counted. The nonblocking ones here would
// have to forward or add while the program is elsewhere, which MPI's progress rule does not allow.
#include <numeric>

#include "pmpi/coll/dispatch.h"
#include "pmpi/coll/staged.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

void count(Family family, MPI_Count items, MPI_Datatype type) {
  if (!report::wanted()) return;
  const uint64_t bytes = bytes_of(items, type);
  count_plain(
      family,
      bytes < job.min_message_bytes ? report::Skip::too_small : report::Skip::not_accelerated,
      bytes);
}

}  // namespace

#define SLUICE_SCAN(name)                                                                   \
  int wrap::name(const void* out, void* in, int items, MPI_Datatype type, MPI_Op operation, \
                 MPI_Comm comm) {                                                           \
    count(Family::reduce, items, type);                                                     \
    progress::before_blocking();                                                            \
    return staged::scan(PMPI_##name, out, in, items, type, operation, comm);                \
  }
#define SLUICE_NONBLOCKING_REDUCTION(name, kind)                                            \
  int wrap::name(const void* out, void* in, int items, MPI_Datatype type, MPI_Op operation, \
                 MPI_Comm comm, MPI_Request* request) {                                     \
    count(Family::reduce, items, type);                                                     \
    return staged::kind(PMPI_##name, out, in, items, type, operation, comm, request);       \
  }

SLUICE_SCAN(Scan)
SLUICE_SCAN(Exscan)
SLUICE_NONBLOCKING_REDUCTION(Iscan, scan)
SLUICE_NONBLOCKING_REDUCTION(Iexscan, scan)
SLUICE_NONBLOCKING_REDUCTION(Iallreduce, allreduce)
SLUICE_NONBLOCKING_REDUCTION(Ireduce_scatter_block, reduce_scatter_block)

int wrap::Ireduce(const void* out, void* in, int items, MPI_Datatype type, MPI_Op operation,
                  int root, MPI_Comm comm, MPI_Request* request) {
  count(Family::reduce, root < 0 ? 0 : items, type);
  return staged::reduce(PMPI_Ireduce, out, in, items, type, operation, root, comm, request);
}

int wrap::Ireduce_scatter(const void* out, void* in, const int* counts, MPI_Datatype type,
                          MPI_Op operation, MPI_Comm comm, MPI_Request* request) {
  if (report::wanted() && is_valid(comm) && counts != nullptr) {
    count(Family::reduce, std::accumulate(counts, counts + size_of(comm), MPI_Count{0}), type);
  }
  return staged::reduce_scatter(PMPI_Ireduce_scatter, out, in, counts, type, operation, comm,
                                request);
}

int wrap::Iallgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count,
                     MPI_Datatype in_type, MPI_Comm comm, MPI_Request* request) {
  count(Family::allgather, in_count, in_type);
  return staged::allgather(PMPI_Iallgather, out, out_count, out_type, in, in_count, in_type, comm,
                           request);
}

int wrap::Iallgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in,
                      const int* counts, const int* places, MPI_Datatype in_type, MPI_Comm comm,
                      MPI_Request* request) {
  if (out != MPI_IN_PLACE) {
    count(Family::allgather, out_count, out_type);
  } else if (is_valid(comm) && counts != nullptr) {
    count(Family::allgather, counts[rank_in(comm)], in_type);
  }
  return staged::allgatherv(PMPI_Iallgatherv, out, out_count, out_type, in, counts, places, in_type,
                            comm, request);
}

}  // namespace sluice::pmpi
