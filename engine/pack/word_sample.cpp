#include "engine/pack/word_sample.h"

#include <algorithm>

#include "engine/pack/codec.h"

namespace sluice::pack {

// NOLINTNEXTLINE(*-member-init): the mapper fills as much of words_ as is read
WordSample::WordSample(const Plan& plan, Bytes chunk, size_t row)
    : elements_(chunk.size() / element_bytes(plan.mapping)),
      streams_(streams_of(plan.mapping)),
      runs_(chunk.size() < kChunkBytes / 2 ? kMaxRuns / 2 : kMaxRuns) {
  const size_t width = element_bytes(plan.mapping);
  const size_t count = (row == 0 ? 1 : 2) * runs_ * kRun;
  alignas(64) std::array<std::byte, kTile * sizeof(double)> elements;
  if (elements_ < row + kRun) {
    for (size_t i = 0; i < count * width; ++i) {
      elements[i] = elements_ == 0 ? std::byte{0} : chunk[i % (elements_ * width)];
    }
  }
  for (size_t run = 0; run < count / kRun && elements_ >= row + kRun; ++run) {
    const bool above = run >= runs_;
    const size_t first = spread(above ? run - runs_ : run, runs_, elements_ - row - kRun);
    const std::byte* from = chunk.data() + (above ? first : first + row) * width;
    // Copies of a fixed size need no call.
    for (size_t i = 0; i < kRun * width; i += kRun * 4) {
      std::memcpy(elements.data() + run * kRun * width + i, from + i, kRun * 4);
    }
  }
  EscapeMask mask;
  if (Mapper(plan).map(elements.data(), count, false, {words_[0].data(), words_[1].data()}, mask)) {
    for (const uint64_t bits : mask) escapes_ += std::popcount(bits);
    escapes_ = escapes_ * elements_ / count;
  }
}

size_t WordSample::planes(const uint32_t* words, size_t lag, bool from_above) const {
  using Four = int32_t __attribute__((vector_size(16)));
  using Unsigned = uint32_t __attribute__((vector_size(16)));
  const auto rise = [&](const uint32_t* at) {
    return load<Unsigned>(at) - (from_above ? load<Unsigned>(at + runs_ * kRun) : Unsigned{});
  };
  const auto fold = [](Unsigned lanes) { return lanes[0] | lanes[1] | lanes[2] | lanes[3]; };
  Unsigned any{};
  size_t total = 0;
  size_t used = 0;
  for (size_t run = 0; run < runs_; ++run) {
    const uint32_t* group = words + run * kRun + kMaxLag;
    Unsigned zigzags{};
    for (size_t i = 0; i < kGroup; i += 4) {
      const Unsigned residual = rise(group + i) - (lag == 0 ? Unsigned{} : rise(group + i - lag));
      any |= residual;
      zigzags |= (residual << 1) ^ std::bit_cast<Unsigned>(std::bit_cast<Four>(residual) >> 31);
    }
    const size_t width = std::bit_width(fold(zigzags));
    total += width;
    used += width == 0 ? 0 : 1;
  }
  return total - used * std::countr_zero(fold(any));
}

size_t WordSample::bytes(Predictor predictor) const {
  size_t total = 0;
  for (size_t s = 0; s < streams_; ++s) {
    total += planes(words_[s].data(), predictor.lag, predictor.row != 0);
  }
  const size_t tile_overhead = 2 + streams_ * (2 + 4 * predictor.lag);
  return total * elements_ / (8 * runs_) + divide_up(elements_, kTile) * tile_overhead;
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
