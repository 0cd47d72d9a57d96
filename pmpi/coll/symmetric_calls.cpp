// Broadcast, all-gather and all-to-all, in all their forms.
#include "pmpi/coll/dispatch.h"
#include "pmpi/coll/staged.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

// A negative root is in an intercommunicator, where the other arguments may be anything.
uint64_t bcast_bytes(const Part& data, int root) { return root < 0 ? 0 : data.bytes(); }

Call bcast_call(const Part& data, int root, MPI_Comm comm) {
  Call call{.family = Family::bcast, .root = root, .in_place = true};
  (rank_in(comm) == root ? call.out : call.in) = same_part(data);
  return call;
}

Call allgather_call(const Part& out, PartOf in, MPI_Comm comm) {
  const bool in_place = out.buffer == MPI_IN_PLACE;
  PartOf own = same_part(in_place ? in(rank_in(comm)) : out);
  return {Family::allgather, kNoRoot, std::move(own), std::move(in), in_place};
}

Call alltoall_call(const void* out_buffer, PartOf out, PartOf in) {
  const bool in_place = out_buffer == MPI_IN_PLACE;
  if (in_place) out = in;
  return {Family::alltoall, kNoRoot, std::move(out), std::move(in), in_place};
}

// `native` takes the counts of both sides.
template <class Parts, class Native>
int alltoall_listed(const Parts& out, const Parts& in, MPI_Comm comm, Native native) {
  const bool in_place = out.buffer == MPI_IN_PLACE;
  return varying(
      comm, true, [&] { return alltoall_call(out.buffer, std::cref(out), std::cref(in)); },
      [&] {
        const int peers = peers_in(comm);
        return std::max(in_place ? 0 : out.largest(peers), in.largest(peers));
      },
      [&](bool only_small) {
        if (!only_small) return native(out.counts, in.counts);
        const SmallCounts sent(in_place ? nullptr : out.counts, comm, std::cref(out));
        return native(sent.data(), SmallCounts(in.counts, comm, std::cref(in)).data());
      });
}

template <class Parts, class Native>
int begin_alltoall_listed(const Parts& out, const Parts& in, MPI_Comm comm, MPI_Request* request,
                          Native native) {
  return nonblocking(
      comm, request, is_the_programs(comm),
      [&] { return alltoall_call(out.buffer, std::cref(out), std::cref(in)); }, native);
}

}  // namespace

#define SLUICE_SYMMETRIC(suffix, Count, Place)                                                     \
  int wrap::Bcast##suffix(void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm) { \
    const Part data{buffer, count, type};                                                          \
    return uniform(                                                                                \
        Collective::bcast, comm, bcast_bytes(data, root),                                          \
        [&] { return bcast_call(data, root, comm); },                                              \
        [&] { return staged::bcast(PMPI_Bcast##suffix, buffer, count, type, root, comm); });       \
  }                                                                                                \
  int wrap::Ibcast##suffix(void* buffer, Count count, MPI_Datatype type, int root, MPI_Comm comm,  \
                           MPI_Request* request) {                                                 \
    const Part data{buffer, count, type};                                                          \
    return nonblocking(                                                                            \
        comm, request, is_eligible(Family::bcast, comm, bcast_bytes(data, root)),                  \
        [&] { return bcast_call(data, root, comm); },                                              \
        [&] {                                                                                      \
          return staged::bcast(PMPI_Ibcast##suffix, buffer, count, type, root, comm, request);     \
        });                                                                                        \
  }                                                                                                \
  int wrap::Allgather##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,   \
                              Count in_count, MPI_Datatype in_type, MPI_Comm comm) {               \
    const Part first{in, in_count, in_type};                                                       \
    return uniform(                                                                                \
        Collective::allgather, comm, first.bytes(),                                                \
        [&] {                                                                                      \
          return allgather_call({out, out_count, out_type}, equal_parts(first), comm);             \
        },                                                                                         \
        [&] {                                                                                      \
          return staged::allgather(PMPI_Allgather##suffix, out, out_count, out_type, in, in_count, \
                                   in_type, comm);                                                 \
        });                                                                                        \
  }                                                                                                \
  int wrap::Allgatherv##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,  \
                               const Count* counts, const Place* places, MPI_Datatype in_type,     \
                               MPI_Comm comm) {                                                    \
    const Listed<Count, Place> all{in, counts, places, in_type};                                   \
    return uniform(                                                                                \
        Collective::allgather, comm, is_valid(comm) ? all.largest(peers_in(comm)) : 0,             \
        [&] {                                                                                      \
          return allgather_call({out, out_count, out_type}, std::cref(all), comm);                 \
        },                                                                                         \
        [&] {                                                                                      \
          return staged::allgatherv(PMPI_Allgatherv##suffix, out, out_count, out_type, in, counts, \
                                    places, in_type, comm);                                        \
        });                                                                                        \
  }                                                                                                \
  int wrap::Alltoall##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,    \
                             Count in_count, MPI_Datatype in_type, MPI_Comm comm) {                \
    const Part first{in, in_count, in_type};                                                       \
    return uniform(                                                                                \
        Collective::alltoall, comm, first.bytes(),                                                 \
        [&] {                                                                                      \
          return alltoall_call(out, equal_parts({out, out_count, out_type}), equal_parts(first));  \
        },                                                                                         \
        [&] {                                                                                      \
          return staged::alltoall(PMPI_Alltoall##suffix, out, out_count, out_type, in, in_count,   \
                                  in_type, comm);                                                  \
        });                                                                                        \
  }                                                                                                \
  int wrap::Ialltoall##suffix(const void* out, Count out_count, MPI_Datatype out_type, void* in,   \
                              Count in_count, MPI_Datatype in_type, MPI_Comm comm,                 \
                              MPI_Request* request) {                                              \
    const Part first{in, in_count, in_type};                                                       \
    return nonblocking(                                                                            \
        comm, request, is_eligible(Family::alltoall, comm, first.bytes()),                         \
        [&] {                                                                                      \
          return alltoall_call(out, equal_parts({out, out_count, out_type}), equal_parts(first));  \
        },                                                                                         \
        [&] {                                                                                      \
          return staged::alltoall(PMPI_Ialltoall##suffix, out, out_count, out_type, in, in_count,  \
                                  in_type, comm, request);                                         \
        });                                                                                        \
  }                                                                                                \
  SLUICE_ALLTOALL_LISTED(v##suffix, Count, Place, MPI_Datatype, Listed)                            \
  SLUICE_ALLTOALL_LISTED(w##suffix, Count, Place, const MPI_Datatype*, Typed)

#define SLUICE_ALLTOALL_LISTED(suffix, Count, Place, Types, Parts)                                \
  int wrap::Alltoall##suffix(const void* out, const Count* out_counts, const Place* out_places,   \
                             Types out_type, void* in, const Count* in_counts,                    \
                             const Place* in_places, Types in_type, MPI_Comm comm) {              \
    return alltoall_listed<Parts<Count, Place>>(                                                  \
        {out, out_counts, out_places, out_type}, {in, in_counts, in_places, in_type}, comm,       \
        [&](const Count* sent, const Count* received) {                                           \
          return staged::alltoallv(PMPI_Alltoall##suffix, out, sent, out_places, out_type, in,    \
                                   received, in_places, in_type, comm);                           \
        });                                                                                       \
  }                                                                                               \
  int wrap::Ialltoall##suffix(const void* out, const Count* out_counts, const Place* out_places,  \
                              Types out_type, void* in, const Count* in_counts,                   \
                              const Place* in_places, Types in_type, MPI_Comm comm,               \
                              MPI_Request* request) {                                             \
    return begin_alltoall_listed<Parts<Count, Place>>(                                            \
        {out, out_counts, out_places, out_type}, {in, in_counts, in_places, in_type}, comm,       \
        request, [&] {                                                                            \
          return staged::alltoallv(PMPI_Ialltoall##suffix, out, out_counts, out_places, out_type, \
                                   in, in_counts, in_places, in_type, comm, request);             \
        });                                                                                       \
  }

SLUICE_SYMMETRIC(, int, int)
SLUICE_SYMMETRIC(_c, MPI_Count, MPI_Aint)

}  // namespace sluice::pmpi
