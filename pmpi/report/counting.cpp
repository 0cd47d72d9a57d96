#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <mutex>
#include <sstream>

#include "pmpi/job.h"
#include "pmpi/report/totals.h"

namespace sluice::pmpi::report {
namespace {

constexpr size_t kMostNotes = 8;

bool enabled = false;
Totals& totals = *new Totals;
std::mutex totals_mutex;  // for what add() does not cover

void add(uint64_t& sum, uint64_t amount) {
  if (job.takes_turns) {
    std::atomic_ref(sum).fetch_add(amount, std::memory_order_relaxed);
  } else {
    sum += amount;
  }
}

// Ranks mostly have the same things to say, so the first that has any speaks for all.
void collect_notes(MPI_Comm world) {
  int speaker = totals.notes.empty() ? job.size : job.rank;
  PMPI_Allreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, world);
  if (speaker == 0 || speaker == job.size) return;
  std::string text;
  for (const std::string& sentence : totals.notes) text += sentence + '\0';
  int length = static_cast<int>(text.size());
  PMPI_Bcast(&length, 1, MPI_INT, speaker, world);
  text.resize(length);
  PMPI_Bcast(text.data(), length, MPI_CHAR, speaker, world);
  totals.notes.clear();
  std::istringstream sentences(text);
  for (std::string one; std::getline(sentences, one, '\0');) totals.notes.push_back(one);
}

void merge(MPI_Comm world) {
  PMPI_Allreduce(MPI_IN_PLACE, &totals.sums, sizeof(Sums) / sizeof(uint64_t), MPI_UINT64_T, MPI_SUM,
                 world);
  PMPI_Allreduce(MPI_IN_PLACE, &totals.largest_bound, 1, MPI_DOUBLE, MPI_MAX, world);
  PMPI_Allreduce(MPI_IN_PLACE, &totals.largest_error, 1, MPI_DOUBLE, MPI_MAX, world);
  collect_notes(world);
}

bool save(const std::string& path, const std::string& text) {
  std::ofstream file(path);
  file << text << '\n';
  file.close();
  if (!file) warn(fmt::format("cannot write the report to {}: {}", path, std::strerror(errno)));
  return !file.fail();
}

}  // namespace

void start() {
  // An estimate, or a measured error, is of no use unless it is shown.
  enabled =
      !settings().report.empty() || settings().policy == Policy::estimate || settings().verify;
  PMPI_Bcast(&enabled, sizeof enabled, MPI_BYTE, 0, job.own_comm);
}

bool wanted() { return enabled; }

void count_call(Family family, bool compressed) {
  if (!enabled) return;
  Sums::Calls& calls = totals.sums.families[static_cast<size_t>(family)];
  add(calls.calls, 1);
  if (compressed) add(calls.compressed, 1);
}

void count_coded(Family family, const EncodeTotals& coded, uint64_t wire_bytes) {
  if (!enabled) return;
  Sums::Calls& calls = totals.sums.families[static_cast<size_t>(family)];
  add(calls.raw_bytes, coded.raw_bytes);
  add(calls.wire_bytes, wire_bytes);
  for (const DeviceKind kind : kAccelerators) {
    if (coded.offloaded[kind] > 0) add(totals.sums.offloaded[kind], coded.offloaded[kind]);
  }
  if (coded.over_ratio) add(totals.sums.over_ratio_bytes, coded.raw_bytes);
  const std::lock_guard hold(totals_mutex);
  totals.largest_bound = std::max(totals.largest_bound, coded.largest_bound);
  totals.largest_error = std::max(totals.largest_error, coded.largest_error);
}

void count_skipped(Skip reason, uint64_t bytes) {
  if (enabled) add(totals.sums.skipped[static_cast<size_t>(reason)], bytes);
}

void count_estimate(size_t mode, uint64_t raw_bytes, uint64_t wire_bytes, double seconds_saved) {
  Sums::Estimate& estimate = totals.sums.estimates[mode];
  add(estimate.raw_bytes, raw_bytes);
  add(estimate.wire_bytes, wire_bytes);
  add(estimate.nanoseconds_saved, static_cast<uint64_t>(std::max(seconds_saved, 0.0) * 1e9));
}

void note(std::string_view sentence) {
  const std::lock_guard hold(totals_mutex);
  auto& notes = totals.notes;
  if (notes.size() < kMostNotes && std::ranges::find(notes, sentence) == notes.end()) {
    notes.emplace_back(sentence);
  }
}

void write() {
  if (!enabled) return;
  totals.sums.fpga = FpgaDevice::work();
  merge(job.own_comm);
  if (job.rank != 0) return;
  const JobFacts facts{settings(), job.size, job.hosts.count, job.hosts.link.bytes_per_second};
  const std::string& place = settings().report;
  if (place.empty() || place == "stderr" || !save(place, as_json(totals, facts))) {
    std::fputs(as_table(totals, facts).c_str(), stderr);
  }
}

}  // namespace sluice::pmpi::report
