#include "pmpi/coll/algorithms.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/frame.h"

namespace sluice::pmpi {
namespace {

constexpr double kLocalHopSeconds = 2e-6;
constexpr double kCopyBytesPerSecond = 12e9;  // also of adding two arrays
constexpr double kPeersAtOnce = 16;           // in the direct algorithm

// The network stack copies what it carries: this many bytes cost a core as much as a message does.
constexpr double kBytesLikeAMessage = 32 << 10;

// What the predictions are made of: counts, and seconds for one part.
struct Terms {
  explicit Terms(const Situation& situation)
      : machine(situation.machine),
        ranks(static_cast<double>(situation.ranks)),
        hosts(static_cast<double>(situation.hosts)),
        per_host(ranks / hosts),
        chunks(std::ceil(situation.bytes / kChunkBytes)),
        latency(machine.latency_seconds),
        raw(hosts > 1 ? situation.bytes / machine.link_bytes_per_second : 0),
        wire(raw / machine.ratio),
        codec(situation.bytes / machine.codec_bytes_per_second),
        message((chunks + situation.bytes / machine.ratio / kBytesLikeAMessage) *
                machine.message_seconds()),
        copy(situation.bytes / kCopyBytesPerSecond) {}

  // On a link, with the bound divided by `finer`: each halving costs a bit a value.
  [[nodiscard]] double finer_wire(double finer) const {
    return std::min(raw, wire + raw * std::log2(std::max(finer, 1.0)) / machine.value_bits);
  }

  // A partial sum of many inputs also varies more than one input does.
  [[nodiscard]] double sum_wire(double finer) const {
    return finer_wire(finer * std::sqrt(ranks / 2));
  }

  Machine machine;
  double ranks;
  double hosts;
  double per_host;
  double chunks;
  double latency;
  double raw;      // on a link, plain
  double wire;     // on a link, coded
  double codec;    // to encode, or to decode
  double message;  // of a core, to send it or to receive it
  double copy;
};

// The link and the busiest core work side by side.
double overlapped(double link, double core) { return std::max(link, core); }

double levels(double nodes) { return std::floor(std::log2(nodes)); }

// A tree, by what limits it.
struct Shape {
  double host_hops;  // on the longest path
  double local_hops;
  double link_edges;  // the most that leave one host
  double children;    // the most of one rank
  double roundings;   // in a sum
};

Shape shape_of(const Terms& t, Algorithm algorithm) {
  if (algorithm == Algorithm::chain) return {t.hosts - 1, t.ranks - t.hosts, 1, 1, t.ranks - 1};
  const double host_levels = levels(t.hosts);
  const double pair = std::min(t.hosts - 1, 2.0);
  if (algorithm == Algorithm::leaders && t.per_host > 1) {  // or else it is the plain tree
    return {host_levels, 1 + levels(t.per_host), pair, pair + 1, t.hosts - 1};
  }
  // The first ranks of a host head large branches, each of which has a half on another host.
  const double edges = t.per_host > 1 ? std::max(pair, std::min(host_levels, t.per_host)) : pair;
  return {host_levels, levels(t.ranks) - host_levels, edges, std::min(t.ranks - 1, 2.0),
          t.ranks - 1};
}

// Until the first chunk has come all the way, when each rank spends `work` on a whole part.
double fill(const Terms& t, const Shape& shape, double wire, double work) {
  const double hops = shape.host_hops + shape.local_hops;
  return shape.host_hops * (t.latency + shape.link_edges * wire / t.chunks) +
         shape.local_hops * kLocalHopSeconds + (hops * work + 2 * t.codec) / t.chunks;
}

double after_first_chunk(const Terms& t, double whole) { return whole * (t.chunks - 1) / t.chunks; }

double bcast_seconds(const Terms& t, const Shape& shape, double wire, double codings) {
  const double core = codings * t.codec + shape.children * t.message;
  return fill(t, shape, wire, 0) + after_first_chunk(t, overlapped(shape.link_edges * wire, core));
}

double reduce_seconds(const Terms& t, const Shape& shape, double finer) {
  const double wire = t.sum_wire(finer * shape.roundings);
  const double own = t.ranks > 2 ? t.codec + t.message : 0;  // a root only receives
  const double core = shape.children * (t.message + t.codec + t.copy) + own;
  return fill(t, shape, wire, core - t.codec) +
         after_first_chunk(t, overlapped(shape.link_edges * wire, core));
}

template <Algorithm algorithm>
double bcast(const Situation& situation) {
  const Terms t(situation);
  return bcast_seconds(t, shape_of(t, algorithm), t.wire, 1);
}

template <Algorithm algorithm>
double reduce(const Situation& situation) {
  const Terms t(situation);
  return reduce_seconds(t, shape_of(t, algorithm), 1);
}

template <Algorithm algorithm>
double allreduce_by_tree(const Situation& situation) {
  const Terms t(situation);
  const Shape shape = shape_of(t, algorithm);
  return reduce_seconds(t, shape, 2) + bcast_seconds(t, shape, t.sum_wire(2), 2);
}

// A root's link and core carry every part, whatever the shape; a tree saves it the handshakes.
template <Algorithm algorithm>
double rooted(const Situation& situation) {
  const Terms t(situation);
  const double core = (t.ranks - 1) * (t.codec + t.message) + t.copy;
  const double flow = overlapped((t.ranks - t.per_host) * t.wire, core);
  if (algorithm != Algorithm::direct)
    return fill(t, shape_of(t, algorithm), t.wire, t.message) + flow;
  return t.latency + t.codec / t.chunks + flow + std::floor(t.ranks / kPeersAtOnce) * 2 * t.latency;
}

double alltoall(const Situation& situation) {
  const Terms t(situation);
  const double core = (t.ranks - 1) * 2 * (t.codec + t.message) + t.copy;
  return std::ceil(t.ranks / kPeersAtOnce) * t.latency + t.codec / t.chunks +
         overlapped(t.per_host * (t.ranks - t.per_host) * t.wire, core);
}

// Once around a ring, where each step takes `wire` on the link and `work` on a core.
double lap(const Terms& t, double wire, double work) {
  const double hop = (t.latency + wire / t.chunks) / t.per_host + work / t.chunks;
  return (t.ranks - 1) * std::max(hop, overlapped(wire, work));
}

// A rank also encodes and decodes its own part, while the link is busy.
double allgather_lap(const Terms& t, double wire) {
  const double own = 2 * t.codec;
  return lap(t, wire, t.codec + 2 * t.message + own / (t.ranks - 1)) + own / t.chunks;
}

double sum_lap(const Terms& t, double finer) {
  return lap(t, t.sum_wire(finer * (t.ranks - 1)), 2 * (t.codec + t.message) + t.copy);
}

double allgather(const Situation& situation) {
  const Terms t(situation);
  return allgather_lap(t, t.wire);
}

double reduce_scatter(const Situation& situation) { return sum_lap(Terms(situation), 1); }

double allreduce_by_ring(const Situation& situation) {
  Situation block = situation;
  block.bytes = std::max(situation.bytes / static_cast<double>(situation.ranks), 64.0);
  const Terms t(block);
  return sum_lap(t, 2) + allgather_lap(t, t.sum_wire(2));
}

struct Condition {
  std::string_view text;
  bool (*holds)(const Situation&);
};

constexpr Condition kAlways = {"always", [](const Situation&) { return true; }};
constexpr Condition kManyRanks = {"above 64 ranks",
                                  [](const Situation& s) { return s.ranks > 64; }};
constexpr Condition kSharedHosts = {
    "several hosts, some with several ranks",
    [](const Situation& s) { return s.hosts > 1 && s.ranks > s.hosts; }};
constexpr Condition kCrowdedHosts = {
    "above 64 ranks, on several hosts that they share",
    [](const Situation& s) { return kSharedHosts.holds(s) && kManyRanks.holds(s); }};
constexpr Condition kLargeBlocks = {"at least 4 KiB for each rank", [](const Situation& s) {
                                      return s.bytes >= 4096 * static_cast<double>(s.ranks);
                                    }};

constexpr AlgorithmEntry entry(Collective collective, Algorithm algorithm,
                               const Condition& condition, double (*seconds)(const Situation&)) {
  return {collective, algorithm, condition.text, condition.holds, seconds};
}

using enum Algorithm;

// The first entry of each collective must always apply.
constexpr std::array kAlgorithms = {
    entry(Collective::bcast, chain, kAlways, bcast<chain>),
    entry(Collective::bcast, tree, kAlways, bcast<tree>),
    entry(Collective::bcast, leaders, kSharedHosts, bcast<leaders>),
    entry(Collective::gather, direct, kAlways, rooted<direct>),
    entry(Collective::gather, tree, kManyRanks, rooted<tree>),
    entry(Collective::gather, leaders, kCrowdedHosts, rooted<leaders>),
    entry(Collective::scatter, direct, kAlways, rooted<direct>),
    entry(Collective::scatter, tree, kManyRanks, rooted<tree>),
    entry(Collective::scatter, leaders, kCrowdedHosts, rooted<leaders>),
    entry(Collective::allgather, ring, kAlways, allgather),
    entry(Collective::alltoall, direct, kAlways, alltoall),
    entry(Collective::reduce, chain, kAlways, reduce<chain>),
    entry(Collective::reduce, tree, kAlways, reduce<tree>),
    entry(Collective::reduce, leaders, kSharedHosts, reduce<leaders>),
    entry(Collective::allreduce, tree, kAlways, allreduce_by_tree<tree>),
    entry(Collective::allreduce, chain, kAlways, allreduce_by_tree<chain>),
    entry(Collective::allreduce, leaders, kSharedHosts, allreduce_by_tree<leaders>),
    entry(Collective::allreduce, ring, kLargeBlocks, allreduce_by_ring),
    entry(Collective::reduce_scatter, ring, kAlways, reduce_scatter),
};

}  // namespace

std::string_view name_of(Collective collective) {
  constexpr std::array<std::string_view, kCollectives> kNames = {
      "bcast",    "gather", "scatter",   "allgather",
      "alltoall", "reduce", "allreduce", "reduce_scatter"};
  return kNames.at(static_cast<size_t>(collective));
}

std::span<const AlgorithmEntry> algorithms() { return kAlgorithms; }

const AlgorithmEntry& choose_algorithm(const Situation& situation, Algorithm wanted) {
  const AlgorithmEntry* best = nullptr;
  for (const AlgorithmEntry& candidate : kAlgorithms) {
    if (candidate.collective != situation.collective) continue;
    if (candidate.algorithm == wanted) return candidate;
    if (best == nullptr ||
        (candidate.applies(situation) && candidate.seconds(situation) < best->seconds(situation))) {
      best = &candidate;
    }
  }
  return *best;
}

// The link's bandwidth bound, with the fewest rounds that any algorithm needs. Real MPIs are no
// faster, so the policy errs toward leaving a call to them.
double plain_seconds(const Situation& situation) {
  const Terms t(situation);
  const double rounds = std::ceil(std::log2(t.hosts)) * t.latency;
  const double remote = t.ranks - t.per_host;
  switch (situation.collective) {
    case Collective::bcast:
      return rounds + t.raw;
    case Collective::reduce:
      return rounds + std::max(t.raw, t.copy);
    case Collective::allreduce:
      return rounds + 2 * (1 - 1 / t.hosts) * t.raw + t.copy;
    case Collective::alltoall:
      return rounds + t.per_host * remote * t.raw + t.copy;
    default:
      return rounds + remote * t.raw + t.copy;
  }
}

}  // namespace sluice::pmpi
