#include "pmpi/policy/policy.h"

#include <array>
#include <bit>

#include "pmpi/job.h"
#include "pmpi/policy/measures.h"
#include "pmpi/report.h"

namespace sluice::pmpi::policy {

using report::Skip;

// What became of recent messages of one size and kind to one peer.
struct History {
  uint64_t key = 0;
  bool paid = false;  // the last one was coded, and that was faster
  Rest rest{};
  uint32_t last_rest = 0;
  CodecChoice codec{};
  uint32_t since_sample = 0;
};

namespace {

constexpr uint64_t kLongestRest = 256;
constexpr uint64_t kLongestRestBytes = 256 << 20;

History& history_of(Family family, const Mode& mode, const UserBuffer& data, int job_rank) {
  static std::array<History, 1024> table;
  const uint64_t key = static_cast<uint64_t>(job_rank) << 32 | (data.on_device() ? 1 << 24 : 0) |
                       std::bit_width(data.size()) << 16 | static_cast<unsigned>(family) << 8 |
                       static_cast<unsigned>(data.layout().content().type) << 1 |
                       (mode.lossy() ? 1 : 0);
  History& history = table[key * 0x9E3779B97F4A7C15 >> 54];
  if (history.key != key) history = {.key = key};
  return history;
}

// Each failure in a row doubles the rest, so looking soon costs nothing that can be measured.
void judge(History& history, const Costs& costs, uint64_t bytes) {
  history.paid = pays(costs, static_cast<double>(bytes));
  if (history.paid) return;
  history.rest.reason = costs.ratio < 1.05 ? Skip::did_not_shrink : Skip::not_faster;
  history.rest.left = history.last_rest;
  const uint64_t longest = std::clamp<uint64_t>(kLongestRestBytes / bytes, 1, kLongestRest);
  history.last_rest = std::min<uint64_t>(2 * history.last_rest + 1, longest);
}

std::optional<Plan> skip(Skip reason, const UserBuffer& data) {
  report::count_skipped(reason, data.size());
  return std::nullopt;
}

// Whether the CPU would code in vain. Within a host only a GPU can win, by sparing the values that
// would be staged their way over PCIe.
std::optional<Skip> why_only_on_gpu(const UserBuffer& data, bool same_host) {
  if (same_host) return Skip::same_host;
  // The CPU would first have to fetch what a CUDA-aware MPI sends from where it lies.
  if (!job.stages && data.on_device()) return Skip::not_accelerated;
  return std::nullopt;
}

std::optional<Plan> plan_by_cost(Family family, const Mode& mode, const UserBuffer& data,
                                 int job_rank, Core core, History& history) {
  if (history.rest.left > 0) {
    --history.rest.left;
    return skip(history.rest.reason, data);
  }
  const bool same_host = job.hosts.is_neighbour(job_rank);
  const bool staged = job.stages && job.frames_possible && data.on_device();
  Plan plan{family, {}, &history};
  if (!same_host || staged) {  // else the range, which `rel` needs, would be found in vain
    plan.coding = data.coding(mode, settings());
    plan.gpu = gpu_path(plan.coding, data, same_host);
  }
  if (const auto reason = plan.gpu ? std::nullopt : why_only_on_gpu(data, same_host)) {
    history.rest = {kLongestRest, *reason};
    return skip(history.rest.reason, data);
  }
  // A sample waits for memory at every run, which only a very long message does not notice.
  if (!history.paid || data.size() >= kLongestRestBytes || ++history.since_sample == kLongestRest) {
    const Costs costs = plan.gpu ? gpu_costs(*plan.gpu, sample_ratio(plan.coding, data))
                                 : sample_costs(plan.coding, data);
    judge(history, costs, data.size());
    if (!history.paid) return skip(history.rest.reason, data);
    history.codec = CodecChoice(costs);
    history.since_sample = 0;
  }
  if (!plan.gpu) plan.coding.codec = history.codec.faster(plan.coding, data, core);
  return plan;
}

}  // namespace

Decision decide(Family family, const Mode& mode, const UserBuffer& data, int job_rank, Core core) {
  if (data.size() < job.min_message_bytes) return {skip(Skip::too_small, data)};
  if (job_rank == MPI_UNDEFINED) return {skip(Skip::unknown_peer, data)};
  if (job.paused.load(std::memory_order_relaxed)) return {skip(Skip::paused, data)};
  if (settings().policy == Policy::estimate) {
    estimate(mode, data, !job.hosts.is_neighbour(job_rank));
    return {skip(Skip::estimate_only, data)};
  }
  if (mode.off) return {skip(Skip::mode_off, data)};
  if (settings().policy == Policy::always) return {Plan{family, data.coding(mode, settings())}};
  History& history = history_of(family, mode, data, job_rank);
  return {plan_by_cost(family, mode, data, job_rank, core, history), &history.rest};
}

void learn(const Plan& plan, uint64_t raw_bytes, uint64_t wire_bytes, double seconds) {
  if (plan.history == nullptr) return;
  if (!plan.gpu) note_codec_time(plan.coding, raw_bytes, seconds);
  const double ratio = static_cast<double>(raw_bytes) / static_cast<double>(wire_bytes);
  plan.history->codec.follow(plan.coding.codec, ratio);
  judge(*plan.history,
        plan.gpu ? gpu_costs(*plan.gpu, ratio)
                 : Costs{link_seconds_per_byte(),
                         known_codec_seconds_per_byte(plan.coding, raw_bytes), ratio},
        raw_bytes);
  if (plan.history->paid) plan.history->last_rest = 0;
}

void estimate(const Mode& mode, const UserBuffer& data, bool crosses_link) {
  Coding coding = data.coding(report::kEstimatedModes.back(), settings());  // finds the range once
  const auto bytes = static_cast<double>(data.size());
  for (size_t i = 0; i <= report::kEstimatedModes.size(); ++i) {
    const Mode& tried = i < report::kEstimatedModes.size() ? report::kEstimatedModes[i] : mode;
    if (tried.off) {
      report::count_estimate(i, data.size(), data.size(), 0);
      continue;
    }
    if (coding.type != Type::bytes) coding.mode = tried;
    const Costs costs = sample_costs(coding, data);
    const double saved = plain_seconds(costs, bytes) - coded_seconds(costs, bytes);
    report::count_estimate(i, data.size(),
                           static_cast<uint64_t>(bytes / std::max(costs.ratio, 1.0)),
                           crosses_link ? saved : 0);
  }
}

}  // namespace sluice::pmpi::policy
