#include "engine/pack/word_sample.h"

#include <algorithm>

#include "engine/pack/codec.h"

namespace sluice::pack {

// NOLINTNEXTLINE(*-member-init): the mapper fills as much of words_ as is read
WordSample::WordSample(const Plan& plan, Bytes chunk, size_t row)
    : elements_(chunk.size() / element_bytes(plan.mapping)),
      streams_(streams_of(plan.mapping)),
      runs_(sample_runs(chunk.size())),
      first_(row == 0 ? 0 : runs_ * kSampleRun) {
  const size_t width = element_bytes(plan.mapping);
  const size_t count = first_ + runs_ * kSampleRun;
  alignas(64) std::array<std::byte, kTile * sizeof(double)> elements;
  if (elements_ < row + kSampleRun) {
    for (size_t i = 0; i < count * width; ++i) {
      elements[i] = elements_ == 0 ? std::byte{0} : chunk[i % (elements_ * width)];
    }
  }
  for (size_t run = 0; run < count / kSampleRun && elements_ >= row + kSampleRun; ++run) {
    const size_t first = run_start(run < runs_ ? run : run - runs_, runs_, elements_, row);
    const std::byte* from = chunk.data() + (run < runs_ ? first - row : first) * width;
    // Copies of a fixed size need no call.
    for (size_t i = 0; i < kSampleRun * width; i += kSampleRun * 2) {
      std::memcpy(elements.data() + run * kSampleRun * width + i, from + i, kSampleRun * 2);
    }
  }
  EscapeMask mask;
  const Words words{words_[0].data(), words_[1].data()};
  if (Mapper(plan).map(elements.data(), count, false, words, mask) != Escapes::none) {
    for (const uint64_t bits : mask) escapes_ += std::popcount(bits);
    escapes_ = escapes_ * elements_ / count;
  }
}

size_t WordSample::bytes(Predictor predictor) const {
  size_t total = 0;
  for (size_t s = 0; s < streams_; ++s) {
    const Stream sample{&words_[s][first_], 0, {predictor.lag, predictor.row == 0 ? 0 : first_}};
    total += kernels_.count_planes(sample, runs_);
  }
  const size_t tile_overhead = 2 + streams_ * (2 + 4 * predictor.lag);
  return (total * elements_ >> std::countr_zero(8 * runs_)) +
         divide_up(elements_, kTile) * tile_overhead;
}

size_t WordSample::best_lag(size_t longest) const {
  size_t best = 1;
  size_t least = bytes({1, 0});
  for (size_t lag = 2; lag <= longest; ++lag) {
    const size_t size = bytes({lag, 0});
    if (size < least) best = lag;
    least = std::min(least, size);
  }
  return best;
}

}  // namespace sluice::pack
