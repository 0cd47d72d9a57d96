// A few groups of a chunk, as words: enough to compare predictors in well under a microsecond.
#pragma once

#include "engine/frame.h"
#include "engine/pack/kernels.h"

namespace sluice::pack {

// A place below `limit` in the i-th of `parts` parts, uneven so as not to follow the data's rows.
constexpr size_t spread(size_t i, size_t parts, size_t limit) {
  const size_t jitter = (i + 1) * 40503 % 65536;  // steps of the golden ratio
  return (i * 65536 + jitter) * limit / 65536 / parts;
}

constexpr size_t sample_runs(size_t chunk_bytes) { return chunk_bytes < kChunkBytes / 2 ? 8 : 16; }

// Where a run starts that has another `row` elements before it.
constexpr size_t run_start(size_t run, size_t runs, size_t elements, size_t row) {
  const size_t last = elements - kSampleRun;
  // Where it can be, a run is where the planner's survey has already been.
  const size_t first = spread(run, runs, last);
  return first < row ? std::min(first + row, last) : first;
}

// The survey's runs, a sample's with a row, and those above them.
inline constexpr size_t kMostSampleRuns = 3 * sample_runs(kChunkBytes);

class WordSample {
 public:
  // Also takes the elements `row` places earlier, unless that is 0.
  WordSample(const Plan& plan, Bytes chunk, size_t row);

  // The payload to expect. The predictor's row is 0 or that of the sample.
  [[nodiscard]] size_t bytes(Predictor predictor) const;

  // The lag up to `longest` that predicts best without a row.
  [[nodiscard]] size_t best_lag(size_t longest) const;

  // How many of the chunk's elements are likely to escape.
  [[nodiscard]] size_t escapes() const { return escapes_; }

 private:
  const Kernels& kernels_ = kernels();
  size_t elements_;
  size_t streams_;
  size_t runs_;
  size_t first_;  // of the runs themselves, which follow those above them
  size_t escapes_ = 0;
  alignas(64) mutable std::array<std::array<uint32_t, kTile>, 2> words_;
};

}  // namespace sluice::pack
