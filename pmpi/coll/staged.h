// MPI's own collectives, with device memory staged through the host where MPI cannot take it.
// Each takes the native call and then its arguments, and serves the blocking, nonblocking and
// large-count forms.
#pragma once

#include <numeric>

#include "pmpi/coll/dispatch.h"
#include "pmpi/staging/mirror.h"

namespace sluice::pmpi::staged {

inline std::vector<Part> of_each_peer(const void* buffer, const PartOf& part_of, MPI_Comm comm) {
  std::vector<Part> parts(buffer == MPI_IN_PLACE ? 0 : peers_in(comm));
  for (size_t rank = 0; rank < parts.size(); ++rank) parts[rank] = part_of(static_cast<int>(rank));
  return parts;
}

inline bool is_root(int root, MPI_Comm comm) {
  return is_inter(comm) ? root == MPI_ROOT : root == rank_in(comm);
}

// In an intercommunicator, the root's group has no parts of its own.
inline Touched toward_root(const Part& one, const void* buffer, const PartOf& all, int root,
                           MPI_Comm comm) {
  return {root >= 0 ? std::vector{one} : std::vector<Part>(),
          is_root(root, comm) ? of_each_peer(buffer, all, comm) : std::vector<Part>()};
}

inline Touched reversed(Touched touched) {
  std::swap(touched.out, touched.in);
  return touched;
}

template <class Count, class Place>
PartOf listed_parts(const void* buffer, const Count* counts, const Place* places,
                    MPI_Datatype type) {
  return Listed<Count, Place>{buffer, counts, places, type};
}

template <class Count, class Place>
PartOf listed_parts(const void* buffer, const Count* counts, const Place* places,
                    const MPI_Datatype* types) {
  return Typed<Count, Place>{buffer, counts, places, types};
}

// `touched` is worked out only if it is needed. The rest are the native call's arguments up to
// `comm`, with `from` and `to` for its buffers.
#define SLUICE_STAGED(touched, ...)                                                               \
  mirrored(                                                                                       \
      out, in, [&] { return is_valid(comm) ? (touched) : Touched{}; },                            \
      [&](const void* from, void* to, auto... own) { return native(__VA_ARGS__, comm, own...); }, \
      request...)

int bcast(auto native, void* in, auto count, MPI_Datatype type, int root, MPI_Comm comm,
          auto... request) {
  const bool sends = job.stages && is_valid(comm) && is_root(root, comm);
  const auto describe = [&] {
    Touched touched;
    if (root != MPI_PROC_NULL) (sends ? touched.out : touched.in).push_back({in, count, type});
    return touched;
  };
  return mirrored(
      in, in, describe,
      [&](const void* from, void* to, auto... own) {
        return native(sends ? const_cast<void*>(from) : to, count, type, root, comm, own...);
      },
      request...);
}

int gather(auto native, const void* out, auto out_count, MPI_Datatype out_type, void* in,
           auto in_count, MPI_Datatype in_type, int root, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((toward_root({out, out_count, out_type}, in,
                                    equal_parts({in, in_count, in_type}), root, comm)),
                       from, out_count, out_type, to, in_count, in_type, root);
}

int gatherv(auto native, const void* out, auto out_count, MPI_Datatype out_type, void* in,
            auto counts, auto places, MPI_Datatype in_type, int root, MPI_Comm comm,
            auto... request) {
  return SLUICE_STAGED((toward_root({out, out_count, out_type}, in,
                                    listed_parts(in, counts, places, in_type), root, comm)),
                       from, out_count, out_type, to, counts, places, in_type, root);
}

int scatter(auto native, const void* out, auto out_count, MPI_Datatype out_type, void* in,
            auto in_count, MPI_Datatype in_type, int root, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((reversed(toward_root({in, in_count, in_type}, out,
                                             equal_parts({out, out_count, out_type}), root, comm))),
                       from, out_count, out_type, to, in_count, in_type, root);
}

int scatterv(auto native, const void* out, auto counts, auto places, MPI_Datatype out_type,
             void* in, auto in_count, MPI_Datatype in_type, int root, MPI_Comm comm,
             auto... request) {
  return SLUICE_STAGED(
      (reversed(toward_root({in, in_count, in_type}, out,
                            listed_parts(out, counts, places, out_type), root, comm))),
      from, counts, places, out_type, to, in_count, in_type, root);
}

inline Touched to_all(const Part& one, const void* buffer, const PartOf& all, MPI_Comm comm) {
  return {{one}, of_each_peer(buffer, all, comm)};
}

int allgather(auto native, const void* out, auto out_count, MPI_Datatype out_type, void* in,
              auto in_count, MPI_Datatype in_type, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED(
      (to_all({out, out_count, out_type}, in, equal_parts({in, in_count, in_type}), comm)), from,
      out_count, out_type, to, in_count, in_type);
}

int allgatherv(auto native, const void* out, auto out_count, MPI_Datatype out_type, void* in,
               auto counts, auto places, MPI_Datatype in_type, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED(
      (to_all({out, out_count, out_type}, in, listed_parts(in, counts, places, in_type), comm)),
      from, out_count, out_type, to, counts, places, in_type);
}

inline Touched all_to_all(const void* out, const PartOf& sent, const void* in,
                          const PartOf& received, MPI_Comm comm) {
  return {of_each_peer(out, sent, comm), of_each_peer(in, received, comm)};
}

int alltoall(auto native, const void* out, auto out_count, MPI_Datatype out_type, void* in,
             auto in_count, MPI_Datatype in_type, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((all_to_all(out, equal_parts({out, out_count, out_type}), in,
                                   equal_parts({in, in_count, in_type}), comm)),
                       from, out_count, out_type, to, in_count, in_type);
}

// Both MPI_Alltoallv and MPI_Alltoallw.
int alltoallv(auto native, const void* out, auto out_counts, auto out_places, auto out_type,
              void* in, auto in_counts, auto in_places, auto in_type, MPI_Comm comm,
              auto... request) {
  return SLUICE_STAGED((all_to_all(out, listed_parts(out, out_counts, out_places, out_type), in,
                                   listed_parts(in, in_counts, in_places, in_type), comm)),
                       from, out_counts, out_places, out_type, to, in_counts, in_places, in_type);
}

// In place, `in` holds all the inputs.
inline Touched reduction(const Part& inputs, void* in, MPI_Count results) {
  return {{inputs}, {{in, inputs.buffer == MPI_IN_PLACE ? inputs.count : results, inputs.type}}};
}

inline Touched reduction_to(int root, const Part& inputs, void* in, MPI_Comm comm) {
  return reduction({inputs.buffer, root >= 0 ? inputs.count : 0, inputs.type}, in,
                   is_root(root, comm) ? inputs.count : 0);
}

// MPI_Exscan gives its first rank no result.
inline Touched scanning(const Part& inputs, void* in, MPI_Comm comm) {
  Touched touched = reduction(inputs, in, inputs.count);
  touched.keeps_in = rank_in(comm) == 0;
  return touched;
}

Touched scattering(const void* out, void* in, auto counts, MPI_Datatype type, MPI_Comm comm) {
  if (counts == nullptr) return {};
  const MPI_Count all = std::accumulate(counts, counts + size_of(comm), MPI_Count{0});
  return reduction({out, all, type}, in, counts[rank_in(comm)]);
}

int reduce(auto native, const void* out, void* in, auto count, MPI_Datatype type, MPI_Op operation,
           int root, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((reduction_to(root, {out, count, type}, in, comm)), from, to, count, type,
                       operation, root);
}

int allreduce(auto native, const void* out, void* in, auto count, MPI_Datatype type,
              MPI_Op operation, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((reduction({out, count, type}, in, count)), from, to, count, type,
                       operation);
}

int scan(auto native, const void* out, void* in, auto count, MPI_Datatype type, MPI_Op operation,
         MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((scanning({out, count, type}, in, comm)), from, to, count, type, operation);
}

int reduce_scatter(auto native, const void* out, void* in, auto counts, MPI_Datatype type,
                   MPI_Op operation, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((scattering(out, in, counts, type, comm)), from, to, counts, type,
                       operation);
}

int reduce_scatter_block(auto native, const void* out, void* in, auto count, MPI_Datatype type,
                         MPI_Op operation, MPI_Comm comm, auto... request) {
  return SLUICE_STAGED((reduction({out, MPI_Count{count} * size_of(comm), type}, in, count)), from,
                       to, count, type, operation);
}

#undef SLUICE_STAGED

}  // namespace sluice::pmpi::staged
