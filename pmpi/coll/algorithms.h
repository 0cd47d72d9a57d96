// The algorithms of the collectives, when each applies, and how long it is predicted to take.
// Knows no MPI, so that `sluice model` can use it too.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "config/choices.h"

namespace sluice::pmpi {

enum class Collective : uint8_t {
  bcast,
  gather,
  scatter,
  allgather,
  alltoall,
  reduce,
  allreduce,
  reduce_scatter
};
inline constexpr size_t kCollectives = 8;

std::string_view name_of(Collective collective);

constexpr Family family_of(Collective collective) {
  switch (collective) {
    case Collective::bcast:
      return Family::bcast;
    case Collective::gather:
      return Family::gather;
    case Collective::scatter:
      return Family::scatter;
    case Collective::allgather:
      return Family::allgather;
    case Collective::alltoall:
      return Family::alltoall;
    default:
      return Family::reduce;
  }
}

// The defaults are what SLUICE_POLICY=always chooses algorithms by, since it may not measure.
struct Machine {
  double link_bytes_per_second = 1.25e9;  // of one host, in each direction
  double latency_seconds = 10e-6;
  double codec_bytes_per_second = 8e9;  // of one rank, encoding or decoding
  double ratio = 8;                     // at the bound that the user has set
  double value_bits = 32;

  // Of a core, to send or receive a frame. Where latency is high, the kernel's stack is in use.
  [[nodiscard]] double message_seconds() const { return std::clamp(latency_seconds, 1e-6, 15e-6); }
};

struct Situation {
  Collective collective = Collective::bcast;
  double bytes = 0;  // of one rank's part; for reduce and allreduce, of the whole vector
  int64_t ranks = 2;
  int64_t hosts = 2;
  Machine machine;
};

struct AlgorithmEntry {
  Collective collective;
  Algorithm algorithm;
  std::string_view condition;
  bool (*applies)(const Situation&);
  double (*seconds)(const Situation&);
};

std::span<const AlgorithmEntry> algorithms();

// `wanted` if this collective has it, else the fastest that applies.
const AlgorithmEntry& choose_algorithm(const Situation& situation, Algorithm wanted);

// The time of a good uncompressed algorithm.
double plain_seconds(const Situation& situation);

}  // namespace sluice::pmpi
