// The first batch of a coded message travels as the program's own message, so that MPI does all
// the matching. Its length and its seal tell it from plain data.
#pragma once

#include <cstdint>

#include "pmpi/job.h"
#include "transports/batch.h"

namespace sluice::pmpi {

// 16 * (7k + 3): whole elements of any common type, and never a power of two.
inline constexpr uint64_t kShortestFirstBatch = 160;
inline constexpr uint64_t kFirstBatchStep = 112;

constexpr bool could_be_first_batch(uint64_t length) {
  return length >= kShortestFirstBatch && length <= kLargestBatch &&
         (length - kShortestFirstBatch) % kFirstBatchStep == 0;
}

constexpr uint64_t first_batch_length(uint64_t bytes) {
  const uint64_t beyond = bytes - std::min(bytes, kShortestFirstBatch);
  return kShortestFirstBatch + (beyond + kFirstBatchStep - 1) / kFirstBatchStep * kFirstBatchStep;
}

// Bound to the length and the tag, so that a stale batch in memory that the program sends without
// having written it does not pass either.
inline uint64_t seal_for(uint64_t length, int tag) {
  return job.secret ^ (length << 32 | static_cast<uint32_t>(tag));
}

}  // namespace sluice::pmpi
