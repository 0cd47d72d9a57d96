// Gather and scatter, in all their forms.
#include "pmpi/coll/dispatch.h"
#include "pmpi/coll/staged.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

// The two are mirror images: each rank has `one` part, and the root has `all` of them.
struct Rooted {
  Collective collective;
  Part one;
  int root;
  MPI_Comm comm;

  [[nodiscard]] bool in_place() const { return one.buffer == MPI_IN_PLACE; }

  // A negative root is in an intercommunicator, where most arguments may be anything.
  [[nodiscard]] bool sound() const { return root >= 0; }

  [[nodiscard]] bool at_root() const { return !is_inter(comm) && rank_in(comm) == root; }

  [[nodiscard]] uint64_t bytes(const Part& first_of_all) const {
    return !sound() ? 0 : in_place() ? first_of_all.bytes() : one.bytes();
  }

  [[nodiscard]] Call describe(PartOf all) const {
    PartOf mine = [this](int peer) { return peer == root && !in_place() ? one : Part{}; };
    if (!at_root()) all = no_part;
    if (collective == Collective::scatter) std::swap(mine, all);
    return {family_of(collective), root, std::move(mine), std::move(all), in_place()};
  }
};

template <class Native>
int equal(const Rooted& call, const Part& first, Native native) {
  return uniform(
      call.collective, call.comm, call.bytes(first),
      [&] { return call.describe(equal_parts(first)); }, native);
}

template <class Native>
int begin_equal(const Rooted& call, const Part& first, MPI_Request* request, Native native) {
  const bool eligible = is_eligible(family_of(call.collective), call.comm, call.bytes(first));
  return nonblocking(
      call.comm, request, eligible, [&] { return call.describe(equal_parts(first)); }, native);
}

// `native` takes this rank's count and the root's counts.
template <class Count, class Place, class Native>
int listed(const Rooted& call, const Listed<Count, Place>& all, Native native) {
  const auto count = static_cast<Count>(call.one.count);
  const auto largest = [&] {
    return call.at_root() ? all.largest(size_of(call.comm)) : call.one.bytes();
  };
  return varying(
      call.comm, call.sound(), [&] { return call.describe(std::cref(all)); }, largest,
      [&](bool only_small) {
        if (!only_small) return native(count, all.counts);
        const SmallCounts counts(call.at_root() ? all.counts : nullptr, call.comm, std::cref(all));
        return native(call.in_place() ? count : small_count(count, call.one.type), counts.data());
      });
}

template <class Count, class Place, class Native>
int begin_listed(const Rooted& call, const Listed<Count, Place>& all, MPI_Request* request,
                 Native native) {
  return nonblocking(
      call.comm, request, call.sound() && is_the_programs(call.comm),
      [&] { return call.describe(std::cref(all)); }, native);
}

}  // namespace

#define SLUICE_ROOTED(suffix, Count, Place)                                                        \
  int wrap::Gather##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,      \
                           Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm) {        \
    return equal({Collective::gather, {out, out_count, out_type}, root, comm},                     \
                 {in, in_count, in_type}, [&] {                                                    \
                   return staged::gather(PMPI_Gather##suffix, out, out_count, out_type, in,        \
                                         in_count, in_type, root, comm);                           \
                 });                                                                               \
  }                                                                                                \
  int wrap::Scatter##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,     \
                            Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm) {       \
    return equal({Collective::scatter, {in, in_count, in_type}, root, comm},                       \
                 {out, out_count, out_type}, [&] {                                                 \
                   return staged::scatter(PMPI_Scatter##suffix, out, out_count, out_type, in,      \
                                          in_count, in_type, root, comm);                          \
                 });                                                                               \
  }                                                                                                \
  int wrap::Igather##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,     \
                            Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm,         \
                            MPI_Request* request) {                                                \
    return begin_equal({Collective::gather, {out, out_count, out_type}, root, comm},               \
                       {in, in_count, in_type}, request, [&] {                                     \
                         return staged::gather(PMPI_Igather##suffix, out, out_count, out_type, in, \
                                               in_count, in_type, root, comm, request);            \
                       });                                                                         \
  }                                                                                                \
  int wrap::Iscatter##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,    \
                             Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm,        \
                             MPI_Request* request) {                                               \
    return begin_equal({Collective::scatter, {in, in_count, in_type}, root, comm},                 \
                       {out, out_count, out_type}, request, [&] {                                  \
                         return staged::scatter(PMPI_Iscatter##suffix, out, out_count, out_type,   \
                                                in, in_count, in_type, root, comm, request);       \
                       });                                                                         \
  }                                                                                                \
  int wrap::Gatherv##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,     \
                            const Count* counts, const Place* places, MPI_Datatype in_type,        \
                            int root, MPI_Comm comm) {                                             \
    return listed({Collective::gather, {out, out_count, out_type}, root, comm},                    \
                  Listed<Count, Place>{in, counts, places, in_type},                               \
                  [&](Count one, const Count* all) {                                               \
                    return staged::gatherv(PMPI_Gatherv##suffix, out, one, out_type, in, all,      \
                                           places, in_type, root, comm);                           \
                  });                                                                              \
  }                                                                                                \
  int wrap::Scatterv##suffix(const void* out, const Count* counts, const Place* places,            \
                             MPI_Datatype out_type, void* in, Count in_count,                      \
                             MPI_Datatype in_type, int root, MPI_Comm comm) {                      \
    return listed({Collective::scatter, {in, in_count, in_type}, root, comm},                      \
                  Listed<Count, Place>{out, counts, places, out_type},                             \
                  [&](Count one, const Count* all) {                                               \
                    return staged::scatterv(PMPI_Scatterv##suffix, out, all, places, out_type, in, \
                                            one, in_type, root, comm);                             \
                  });                                                                              \
  }                                                                                                \
  int wrap::Igatherv##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,    \
                             const Count* counts, const Place* places, MPI_Datatype in_type,       \
                             int root, MPI_Comm comm, MPI_Request* request) {                      \
    return begin_listed({Collective::gather, {out, out_count, out_type}, root, comm},              \
                        Listed<Count, Place>{in, counts, places, in_type}, request, [&] {          \
                          return staged::gatherv(PMPI_Igatherv##suffix, out, out_count, out_type,  \
                                                 in, counts, places, in_type, root, comm,          \
                                                 request);                                         \
                        });                                                                        \
  }                                                                                                \
  int wrap::Iscatterv##suffix(                                                                     \
      const void* out, const Count* counts, const Place* places, MPI_Datatype out_type, void* in,  \
      Count in_count, MPI_Datatype in_type, int root, MPI_Comm comm, MPI_Request* request) {       \
    return begin_listed({Collective::scatter, {in, in_count, in_type}, root, comm},                \
                        Listed<Count, Place>{out, counts, places, out_type}, request, [&] {        \
                          return staged::scatterv(PMPI_Iscatterv##suffix, out, counts, places,     \
                                                  out_type, in, in_count, in_type, root, comm,     \
                                                  request);                                        \
                        });                                                                        \
  }

SLUICE_ROOTED(, int, int)
SLUICE_ROOTED(_c, MPI_Count, MPI_Aint)

}  // namespace sluice::pmpi
