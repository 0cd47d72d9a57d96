// What this rank did, for the job's report. Counting is thread-safe.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "config/choices.h"
#include "engine/pipeline.h"

namespace sluice::pmpi::report {

// Why bytes went plain.
enum class Skip : uint8_t {
  same_host,
  too_small,
  mode_off,
  not_faster,
  did_not_shrink,
  paused,
  unknown_peer,
  not_accelerated,
  estimate_only,
  file_not_selected,
  file_has_plain_content,
  file_unsupported,
};
inline constexpr size_t kSkips = 12;

// Rank 0's settings decide whether there is a report. Collective.
void start();
bool wanted();

// One call of the program, and whether this rank coded or decoded anything for it.
void count_call(Family family, bool compressed);

// Frames made here (or, for file_read, decoded here). `wire_bytes` includes all headers.
void count_coded(Family family, const EncodeTotals& totals, uint64_t wire_bytes);

void count_skipped(Skip reason, uint64_t bytes);

// SLUICE_POLICY=estimate tries these, and then the mode that the user has set.
inline constexpr std::array<Mode, 5> kEstimatedModes = {
    {{}, {.rel = 1e-6}, {.rel = 1e-4}, {.rel = 1e-3}, {.rel = 1e-2}}};

// What `raw_bytes` would have come to in kEstimatedModes[mode], or one past them.
void count_estimate(size_t mode, uint64_t raw_bytes, uint64_t wire_bytes, double seconds_saved);

// A sentence for the user, such as why a file stayed plain. The first few distinct ones are kept.
void note(std::string_view sentence);

// Merges the counts of all ranks and writes them where SLUICE_REPORT says. Collective.
void write();

}  // namespace sluice::pmpi::report
