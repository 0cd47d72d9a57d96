#include "pmpi/coll/algorithms.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/frame.h"

namespace sluice::pmpi {
namespace {

constexpr double kMessageSeconds = 2e-6;  // of a core, to send or receive one

// The terms that the predictions are made of, in seconds unless they count something.
struct Terms {
  explicit Terms(const Situation& situation)
      : ranks(static_cast<double>(situation.ranks)),
        hosts(static_cast<double>(situation.hosts)),
        per_host(ranks / hosts),
        chunks(std::ceil(situation.bytes / kChunkBytes)),
        latency(situation.machine.latency_seconds),
        raw(situation.bytes / situation.machine.link_bytes_per_second),
        wire(raw / situation.machine.ratio),
        codec(situation.bytes / situation.machine.codec_bytes_per_second + chunks * kMessageSeconds) {}

  // Before the first chunk is usable, `hops` away.
  [[nodiscard]] double fill(double hops) const { return hops * (latency + wire / chunks) + 2 * codec / chunks; }

  double ranks;
  double hosts;
  double per_host;
  double chunks;
  double latency;
  double raw;    // one part on a link, plain
  double wire;   // the same, coded
  double codec;  // encoding or decoding it
};

// The link and a core work side by side, but not perfectly: the network stack needs the core too.
double overlapped(double link, double core) { return std::max(link, core) + std::min(link, core) / 4; }

double rooted_direct(const Situation& situation) {
  const Terms t(situation);
  return t.fill(1) + overlapped((t.ranks - t.per_host) * t.wire, (t.ranks - 1) * t.codec);
}

bool always(const Situation& /*situation*/) { return true; }

constexpr auto kAlgorithms = std::to_array<AlgorithmEntry>({
    {Collective::gather, Algorithm::direct, "always", always, rooted_direct},
    {Collective::scatter, Algorithm::direct, "always", always, rooted_direct},
});

}  // namespace

std::string_view name_of(Collective collective) {
  constexpr std::array<std::string_view, kCollectives> kNames = {
      "bcast", "gather", "scatter", "allgather", "alltoall", "reduce", "allreduce", "reduce_scatter"};
  return kNames.at(static_cast<size_t>(collective));
}

Family family_of(Collective collective) {
  constexpr std::array<Family, kCollectives> kFamilyOf = {
      Family::bcast,    Family::gather, Family::scatter, Family::allgather,
      Family::alltoall, Family::reduce, Family::reduce,  Family::reduce};
  return kFamilyOf.at(static_cast<size_t>(collective));
}

std::span<const AlgorithmEntry> algorithms() { return kAlgorithms; }

const AlgorithmEntry& choose_algorithm(const Situation& situation, Algorithm wanted) {
  const AlgorithmEntry* best = nullptr;
  for (const AlgorithmEntry& entry : kAlgorithms) {
    if (entry.collective != situation.collective) continue;
    if (entry.algorithm == wanted) return entry;
    if (best == nullptr ||  // each collective's first entry always applies
        (entry.applies(situation) && entry.seconds(situation) < best->seconds(situation))) {
      best = &entry;
    }
  }
  return *best;
}

double plain_seconds(const Situation& situation) {
  const Terms t(situation);
  return t.latency + (t.ranks - t.per_host) * t.raw;
}

}  // namespace sluice::pmpi
