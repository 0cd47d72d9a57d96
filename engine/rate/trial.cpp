#include "engine/rate/trial.h"

#include <algorithm>
#include <numeric>

#include "engine/chunk_coder.h"
#include "engine/pack/word_sample.h"

namespace sluice {

int exponent_of_zeros(pack::Planner& planner, size_t width) {
  const Range& range = planner.range();
  const double largest = range.min > range.max ? 0 : std::max(-range.min, range.max);
  return pack::exponent_for(2 * largest, width).value_or(pack::min_exponent(width));
}

ChunkTrial::ChunkTrial(const Coding& coding, uint64_t message_bytes, int coarsest)
    : planner_(coding.type, coding.fill, coding.shape, coding.fields, message_bytes,
               coding.mode.pwrel),
      width_(width_of(coding.type)),
      finest_(pack::min_exponent(width_)),
      coarsest_(coarsest),
      bounded_(coding.mode.abs > 0 || coding.mode.rel > 0 || coding.mode.pwrel > 0) {
  if (coding.codec != Codec::huffman) return;
  for_exact_.emplace(coding.shape, coding.fields, 0);
  for_rounded_.emplace(coding.shape, coding.fields, 0);
}

void ChunkTrial::look_at(Bytes chunk, pack::RemoteChunk* remote) {
  chunk_ = chunk;
  planner_.look_at(chunk, remote);
  exact_ = planner_.estimate(std::nullopt);
}

void ChunkTrial::study(int exponent) {
  if (!for_exact_ || !for_rounded_) return;
  for_exact_->next_chunk();
  for_rounded_->next_chunk();
  if (chunk_.size() <= kFrameAlignment) return;
  if (for_exact_->studies()) for_exact_->encode(exact_.plan, chunk_, {});
  if (for_rounded_->studies()) for_rounded_->encode(estimate(exponent).plan, chunk_, {});
}

// On a copy, so that the planner learns only what the encoder's will.
pack::Estimate ChunkTrial::estimate(int exponent) const {
  return pack::Planner(planner_).estimate(std::clamp(exponent, finest_, coarsest_));
}

// Without a bound all values are then 0, and no predictor need be chosen.
pack::Estimate ChunkTrial::roughest() const {
  if (bounded_) return estimate(coarsest_);
  const pack::Plan plan = planner_.with_exponent(coarsest_);
  const pack::WordSample sample(plan, chunk_, 0);
  return {plan, sample.bytes({1, 0}), sample.escapes()};
}

// About what a payload takes besides its bit planes, and so the least that a sample tells apart.
int64_t ChunkTrial::overhead() const { return signed_size(chunk_.size() / 256 + 1); }

int64_t ChunkTrial::with_margin(int64_t bytes) const {
  return std::min(bytes + bytes / 64, signed_size(chunk_.size()));
}

// On a fine grid sparse values escape, which is no saving.
int64_t ChunkTrial::cost_beyond(const pack::Estimate& estimate, const pack::Estimate& rough) {
  const int64_t escapes =
      std::max<int64_t>(signed_size(estimate.escapes) - signed_size(rough.escapes), 0);
  return std::max<int64_t>(signed_size(estimate.bytes) - signed_size(rough.bytes), 0) +
         escapes * signed_size(pack::element_bytes(estimate.plan.mapping));
}

std::optional<int> ChunkTrial::exponent_for(int64_t bytes) {
  const pack::Estimate rough = roughest();
  const int64_t exact = cost_beyond(exact_, rough);
  if (exact <= overhead()) return std::nullopt;
  const int64_t most =
      std::min(std::max(bytes - signed_size(rough.bytes), overhead()), exact - exact / 8);
  const auto fits = [&](int exponent) { return cost_beyond(estimate(exponent), rough) <= most; };
  int over = finest_ - 1;
  int under = all_zero();
  while (under - over > 1) {
    const int middle = over + (under - over) / 2;
    (fits(middle) ? under : over) = middle;
  }
  return under == finest_ ? std::nullopt : std::optional(under);
}

int64_t ChunkTrial::measure(const pack::Estimate& estimate, Huffman& huffman, MutableBytes room) {
  const ChunkCoder coder{cpu_device(), planner_, chunk_, room, huffman ? &*huffman : nullptr};
  const size_t bytes = chunk_.size() <= kFrameAlignment ? 0 : coder.code(estimate).bytes;
  return signed_size(bytes == 0 ? chunk_.size() : bytes);
}

// huffman codes only some of the tiles, unless a few others might then hold most of the bytes
// beyond `least`.
int64_t ChunkTrial::measure_roughly(const pack::Estimate& estimate, int64_t least,
                                    MutableBytes room) {
  constexpr size_t kStride = 3;
  if (!for_rounded_ || chunk_.size() < kChunkBytes || estimate.escapes > 0)
    return measure(estimate, for_rounded_, room);
  const huffman::TileSample sample = for_rounded_->sample(estimate.plan, chunk_, 2, kStride);
  const double mean = std::reduce(sample.others.begin(), sample.others.end()) /
                      static_cast<double>(sample.others.size());
  const auto bytes =
      sample.start + static_cast<size_t>(mean * static_cast<double>(sample.tiles - 1));
  const bool patchy =
      std::ranges::max(sample.others) > 3 * mean || signed_size(bytes) < 2 * least + overhead();
  return patchy ? measure(estimate, for_rounded_, room)
                : signed_size(std::min(bytes, chunk_.size()));
}

int64_t ChunkTrial::exact(MutableBytes room) {
  return with_margin(measure(exact_, for_exact_, room));
}

// Without a bound, only values that must stay exact cost more than a frame's header.
int64_t ChunkTrial::least(MutableBytes room) {
  const pack::Estimate rough = roughest();
  return !bounded_ && rough.escapes == 0 ? 0 : with_margin(measure(rough, for_rounded_, room));
}

// A small sample is often off by a bit a value, so it gives only the slopes.
SizeCurve ChunkTrial::curve_around(int exponent, int64_t least, MutableBytes room) {
  const pack::Estimate rough = roughest();
  const auto size_of = [&](const pack::Estimate& each) {
    return cost_beyond(each, rough) + overhead();
  };
  const pack::Estimate middle = estimate(exponent);
  const int64_t real =
      std::max<int64_t>(measure_roughly(middle, least, room) - least, overhead() / 16 + 1);
  const int64_t guessed = size_of(middle);
  const int64_t finer = std::max(size_of(estimate(exponent - SizeCurve::kSpacing)), guessed);
  const int64_t coarser = std::min(size_of(estimate(exponent + SizeCurve::kSpacing)), guessed);
  // No step costs or saves more than a bit a value.
  const int64_t most = signed_size(chunk_.size() / pack::element_bytes(middle.plan.mapping) *
                                   SizeCurve::kSpacing / 8);
  return {{std::min(real * finer / guessed, real + most), real,
           std::max({real * coarser / guessed, real - most, int64_t{1}})}};
}

}  // namespace sluice
