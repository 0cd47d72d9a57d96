#include "pmpi/coll/choice.h"

#include <array>
#include <bit>

#include "pmpi/p2p/progress.h"
#include "pmpi/policy/measures.h"
#include "pmpi/policy/policy.h"

namespace sluice::pmpi {
namespace {

using report::Skip;

constexpr uint64_t kCallsBetweenVotes = 64;

// Calls `visit` with each distinct part that this rank contributes, until it returns false.
template <class Visit>
void for_each_source(const Call& call, Visit visit) {
  const Team& team = *call.team;
  const bool one_part = call.family != Family::scatter && call.family != Family::alltoall;
  if (call.root != kNoRoot && call.root != team.rank()) {
    if (const Part part = call.out(call.root); part.bytes() >= job.min_message_bytes) visit(part);
    return;
  }
  for (int step = 1; step < team.size(); ++step) {
    const Part part = call.out((team.rank() + step) % team.size());
    if (part.bytes() >= job.min_message_bytes && (!visit(part) || one_part)) return;
  }
}

// The largest of each field wins, so the most doubtful rank decides; one without data abstains.
struct Ballot {
  double inverse_ratio = 0;
  double codec_seconds_per_byte = 0;
  double value_bits = 0;
  double paused = 0;
  double off = 0;
  double on_device = 0;  // where a CUDA-aware MPI reaches it, and our GPU would not code it
  double against_huffman = 0;
  double against_multilevel = 0;
};

Ballot fill_ballot(const Call& call) {
  Ballot ballot{.paused = job.paused ? 1.0 : 0.0};
  for_each_source(call, [&](const Part& part) {
    const UserBuffer data = part.data();
    const Mode mode = call.mode_for(data);
    ballot.off = mode.off ? 1 : 0;
    if (mode.off || job.paused) return false;
    Coding coding = data.coding(mode, settings());
    coding.codec = codec_for(call.family, coding.codec);
    // Sums are added on the host.
    const auto gpu =
        call.family == Family::reduce ? std::nullopt : policy::gpu_path(coding, data, false);
    ballot.on_device = !gpu && !job.stages && data.on_device() ? 1 : 0;
    if (ballot.on_device > 0) return false;
    policy::Costs costs = gpu ? policy::gpu_costs(*gpu, policy::sample_ratio(coding, data))
                              : policy::sample_costs(coding, data);
    if (gpu)
      costs.codec_seconds_per_byte += costs.set_up_seconds / static_cast<double>(data.size());
    // A sum is coded again at every hop, so there speed counts for more.
    const bool choice = call.family != Family::reduce && !gpu && coding.codec == Codec::automatic;
    const Codec codec =
        choice ? policy::CodecChoice(costs).faster(coding, data, call.core()) : Codec::automatic;
    ballot.against_huffman = codec == Codec::automatic ? 1 : 0;
    ballot.against_multilevel = codec == Codec::multilevel ? 0 : 1;
    ballot.inverse_ratio = 1 / costs.ratio;
    ballot.codec_seconds_per_byte = costs.codec_seconds_per_byte;
    ballot.value_bits = 8.0 * static_cast<double>(width_of(coding.type));
    return false;
  });
  return ballot;
}

void vote(const Call& call, Team::Verdict& verdict) {
  Ballot ballot = fill_ballot(call);
  progress::block_in([&] {
    return PMPI_Allreduce(MPI_IN_PLACE, &ballot, sizeof ballot / sizeof(double), MPI_DOUBLE,
                          MPI_MAX, call.comm->handle());
  });
  verdict.refusal = ballot.paused > 0      ? Skip::paused
                    : ballot.off > 0       ? Skip::mode_off
                    : ballot.on_device > 0 ? std::optional(Skip::not_accelerated)
                                           : std::nullopt;
  verdict.machine = {.link_bytes_per_second = job.hosts.link.bytes_per_second, .ratio = 1};
  if (job.hosts.link.latency_seconds > 0)
    verdict.machine.latency_seconds = job.hosts.link.latency_seconds;
  if (ballot.inverse_ratio == 0) return;
  verdict.codec = ballot.against_multilevel == 0 ? Codec::multilevel
                  : ballot.against_huffman == 0  ? Codec::huffman
                                                 : Codec::automatic;
  verdict.machine.ratio = 1 / ballot.inverse_ratio;
  verdict.machine.codec_bytes_per_second = 1 / ballot.codec_seconds_per_byte;
  verdict.machine.value_bits = ballot.value_bits;
}

std::variant<Algorithm, Skip> choose_by_cost(Call& call, Situation situation, uint64_t bytes) {
  const auto site = static_cast<uint32_t>(situation.collective) << 8 | std::bit_width(bytes);
  Team::Verdict& verdict = call.team->verdicts[site];
  ++verdict.calls;
  if (std::has_single_bit(verdict.calls) || verdict.calls % kCallsBetweenVotes == 0)
    vote(call, verdict);
  if (verdict.refusal) return *verdict.refusal;
  if (verdict.machine.ratio < 1.05) return Skip::did_not_shrink;
  if (verdict.codec != Codec::automatic) call.codec = verdict.codec;
  situation.machine = verdict.machine;
  const AlgorithmEntry& entry = choose_algorithm(situation, settings().algorithm);
  if (policy::is_clearly_faster(entry.seconds(situation), plain_seconds(situation)))
    return entry.algorithm;
  return Skip::not_faster;
}

}  // namespace

std::optional<Skip> join_team(Call& call, MPI_Comm comm, bool blocking) {
  const Policy policy = settings().policy;
  if (policy != Policy::estimate) {
    if (settings().rules.empty() && settings().mode_for({.family = call.family}).off)
      return Skip::mode_off;
    if (!job.frames_possible) return job.hosts.count == 1 ? Skip::same_host : Skip::mode_off;
  }
  call.comm = Communicator::of(comm);
  if (call.comm->is_inter() || call.root >= call.comm->peer_count()) return Skip::not_accelerated;
  if (call.comm->peer_count() == 1) return Skip::same_host;
  call.team = blocking ? Team::assemble(call.comm) : Team::existing(call.comm);
  if (!call.team) return blocking ? Skip::unknown_peer : Skip::not_accelerated;
  if (policy == Policy::estimate) {
    for_each_source(call, [&](const Part& part) {
      policy::estimate(call.mode_for(part.data()), part.data(), call.team->hosts() > 1);
      return true;
    });
    return Skip::estimate_only;
  }
  if (policy == Policy::automatic && call.team->hosts() == 1) return Skip::same_host;
  return std::nullopt;
}

std::variant<Algorithm, Skip> choose_path(Call& call, Collective collective, uint64_t bytes) {
  const Situation situation{
      collective, static_cast<double>(bytes), call.team->size(), call.team->hosts(), {}};
  if (settings().policy == Policy::automatic) return choose_by_cost(call, situation, bytes);
  return choose_algorithm(situation, settings().algorithm).algorithm;
}

}  // namespace sluice::pmpi
