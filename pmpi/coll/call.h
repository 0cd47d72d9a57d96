// One rank's view of a collective call, whichever of its forms the program used.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "pmpi/coll/team.h"
#include "pmpi/datatype/user_buffer.h"
#include "pmpi/job.h"
#include "pmpi/p2p/part.h"
#include "pmpi/policy/cost_model.h"

namespace sluice::pmpi {

using PartOf = std::function<Part(int rank)>;

inline Part no_part(int /*rank*/) { return {}; }
inline PartOf same_part(const Part& part) {
  return [part](int /*rank*/) { return part; };
}
inline PartOf equal_parts(const Part& first) {
  return [first](int rank) { return first.at(rank * first.count, first.count); };
}

// The parts of a `v` call.
template <class Count, class Place>
struct Listed {
  const void* buffer;
  const Count* counts;
  const Place* places;
  MPI_Datatype type;

  [[nodiscard]] uint64_t largest(int peers) const {
    return counts == nullptr ? 0 : bytes_of(*std::max_element(counts, counts + peers), type);
  }

  Part operator()(int rank) const {
    if (counts == nullptr || places == nullptr) return {};
    return Part{buffer, 0, type}.at(places[rank], counts[rank]);
  }
};

// The parts of MPI_Alltoallw.
template <class Count, class Place>
struct Typed {
  const void* buffer;
  const Count* counts;
  const Place* places;
  const MPI_Datatype* types;

  [[nodiscard]] uint64_t largest(int peers) const {
    uint64_t bytes = 0;
    for (int rank = 0; rank < peers; ++rank) bytes = std::max(bytes, (*this)(rank).bytes());
    return bytes;
  }

  Part operator()(int rank) const {
    if (counts == nullptr || places == nullptr || types == nullptr) return {};
    return {displaced(buffer, places[rank]), counts[rank], types[rank]};
  }
};

inline constexpr int kNoRoot = -1;

// The block codecs have no grid on which partial sums would add without error.
constexpr Codec codec_for(Family family, Codec asked) {
  return family == Family::reduce && is_block_codec(asked) ? Codec::huffman : asked;
}

struct Call {
  Family family = Family::gather;
  int root = kNoRoot;
  PartOf out = no_part;
  PartOf in = no_part;
  bool in_place = false;  // this rank's own part is where it belongs; in all-to-all, `out` is `in`

  std::shared_ptr<Communicator> comm{};
  std::shared_ptr<Team> team{};
  Codec codec = settings().codec;  // of the frames that are forwarded
  bool compressed = false;         // whether this rank has coded or decoded anything

  // In all but a broadcast between two, some rank also forwards, decodes or copies its own part.
  [[nodiscard]] policy::Core core() const {
    return family == Family::bcast && team->size() == 2 ? policy::Core::free : policy::Core::shared;
  }

  [[nodiscard]] Mode mode_for(const UserBuffer& data) const {
    return comm->mode_for({.family = family, .type = data.layout().content().type});
  }
};

}  // namespace sluice::pmpi
