// The reductions. Only sums of floating-point values under a bound are ours.
#include <numeric>

#include "pmpi/coll/dispatch.h"
#include "pmpi/coll/staged.h"
#include "pmpi/coll/sums.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

struct Reduction {
  const void* out;
  void* in;
  MPI_Datatype type;
  MPI_Op operation;
  MPI_Comm comm;

  [[nodiscard]] Part input(MPI_Count count) const {
    return {out == MPI_IN_PLACE ? in : out, count, type};
  }

  [[nodiscard]] Call call(int root, PartOf inputs, MPI_Count output_count) const {
    return {Family::reduce, root, std::move(inputs), same_part({in, output_count, type})};
  }
};

template <class Describe, class Native>
int reduce(Collective collective, const Reduction& reduction, MPI_Count count, Describe describe,
           Native native) {
  const uint64_t bytes = bytes_of(count, reduction.type);
  if (bytes < job.min_message_bytes || could_round_sum(reduction.type, reduction.operation)) {
    return uniform(collective, reduction.comm, bytes, describe, native);
  }
  count_plain(Family::reduce, report::Skip::not_accelerated, bytes);
  progress::before_blocking();
  return native();
}

template <class Native>
int reduce_whole(Collective collective, const Reduction& reduction, MPI_Count count, int root,
                 Native native) {
  return reduce(
      collective, reduction, count,
      [&] { return reduction.call(root, same_part(reduction.input(count)), count); }, native);
}

template <class Count, class Native>
int reduce_scatter(const Reduction& reduction, const Count* counts, Native native) {
  if (!is_valid(reduction.comm) || counts == nullptr) return native();
  const int ranks = size_of(reduction.comm);
  const auto describe = [&] {
    std::vector<MPI_Count> starts(ranks);
    std::exclusive_scan(counts, counts + ranks, starts.begin(), MPI_Count{0});
    const auto blocks = [starts, counts, first = reduction.input(0)](int rank) {
      return first.at(starts[rank], counts[rank]);
    };
    return reduction.call(kNoRoot, blocks, counts[rank_in(reduction.comm)]);
  };
  return reduce(Collective::reduce_scatter, reduction, *std::max_element(counts, counts + ranks),
                describe, native);
}

}  // namespace

// A negative root is in an intercommunicator, where the other arguments may be anything.
#define SLUICE_REDUCTIONS(suffix, Count)                                                           \
  int wrap::Reduce##suffix(const void* out, void* in, Count count, MPI_Datatype type,              \
                           MPI_Op operation, int root, MPI_Comm comm) {                            \
    return reduce_whole(                                                                           \
        Collective::reduce, {out, in, type, operation, comm}, root < 0 ? 0 : count, root, [&] {    \
          return staged::reduce(PMPI_Reduce##suffix, out, in, count, type, operation, root, comm); \
        });                                                                                        \
  }                                                                                                \
  int wrap::Allreduce##suffix(const void* out, void* in, Count count, MPI_Datatype type,           \
                              MPI_Op operation, MPI_Comm comm) {                                   \
    return reduce_whole(                                                                           \
        Collective::allreduce, {out, in, type, operation, comm}, count, kNoRoot, [&] {             \
          return staged::allreduce(PMPI_Allreduce##suffix, out, in, count, type, operation, comm); \
        });                                                                                        \
  }                                                                                                \
  int wrap::Reduce_scatter##suffix(const void* out, void* in, const Count* counts,                 \
                                   MPI_Datatype type, MPI_Op operation, MPI_Comm comm) {           \
    return reduce_scatter({out, in, type, operation, comm}, counts, [&] {                          \
      return staged::reduce_scatter(PMPI_Reduce_scatter##suffix, out, in, counts, type, operation, \
                                    comm);                                                         \
    });                                                                                            \
  }                                                                                                \
  int wrap::Reduce_scatter_block##suffix(const void* out, void* in, Count count,                   \
                                         MPI_Datatype type, MPI_Op operation, MPI_Comm comm) {     \
    const Reduction reduction{out, in, type, operation, comm};                                     \
    return reduce(                                                                                 \
        Collective::reduce_scatter, reduction, count,                                              \
        [&] { return reduction.call(kNoRoot, equal_parts(reduction.input(count)), count); },       \
        [&] {                                                                                      \
          return staged::reduce_scatter_block(PMPI_Reduce_scatter_block##suffix, out, in, count,   \
                                              type, operation, comm);                              \
        });                                                                                        \
  }

SLUICE_REDUCTIONS(, int)
SLUICE_REDUCTIONS(_c, MPI_Count)

}  // namespace sluice::pmpi
