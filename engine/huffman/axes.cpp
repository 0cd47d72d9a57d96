#include "engine/huffman/axes.h"

#include <algorithm>
#include <cmath>

#include "engine/huffman/choices.h"
#include "engine/huffman/lazy_words.h"
#include "engine/huffman/loops.h"
#include "engine/pack/word_sample.h"

namespace sluice::huffman {
namespace {

// Grows as the bits that the residuals of a sample take. It samples the words from `first` on.
uint32_t misfit(PaddedWords& padded, const Predictor& predictor, size_t runs, size_t first = 0) {
  const size_t count = padded.count();
  if (predictor.reach() > std::min<size_t>(count, UINT16_MAX)) return UINT32_MAX;
  const uint32_t* words = padded.for_predictor(predictor);
  const size_t length = std::min(kRun, count - first);
  std::array<size_t, kMostRuns> starts;
  for (size_t run = 0; run < runs; ++run) {
    starts[run] = first + pack::spread(run, runs, count - first - length);
  }
  padded.need(predictor, std::span(starts).first(runs), length);
  std::array<uint32_t, kRun * kMostRuns> residuals;
  for (size_t run = 0; run < runs; ++run) {
    take_differences(predictor, words + starts[run], length, &residuals[run * length]);
  }
  return vectorised([&] {
    uint32_t total = 0;
    for (size_t i = 0; i < runs * length; ++i) {
      const auto residual = static_cast<float>(static_cast<int32_t>(residuals[i]));
      total += std::bit_cast<uint32_t>(std::abs(residual) + 0.5F) >> 16;
    }
    return total;
  });
}

// What was found as a row is either one, with a plane as a multiple, or a plane of shorter rows.
size_t find_third_axis(PaddedWords& words, size_t lag, size_t row) {
  const size_t half = words.count() / 2;
  const Predictor flat = Predictor{}.with(lag).with(row);
  // A distance does nothing for the words before it, so the shorter of two equals wins.
  const auto score = [&](size_t distance, size_t runs, uint64_t without) {
    const uint64_t with = misfit(words, flat.with(distance), runs, half);
    return std::pair{with * (words.count() - distance) + without * distance, distance};
  };
  std::vector<std::pair<uint64_t, size_t>> scores;
  const uint32_t rough = misfit(words, flat, kLeastRuns, half);
  for (uint32_t k = kLeastMultiple; k <= kMostMultiples; ++k) {
    for (const size_t distance : {row_multiple(row, k, half), row_divisor(row, k, half)}) {
      if (distance != 0) scores.push_back(score(distance, kLeastRuns, rough));
    }
  }
  const size_t finalists = std::min<size_t>(scores.size(), kFinalists);
  std::ranges::partial_sort(scores, scores.begin() + static_cast<ptrdiff_t>(finalists));
  const uint32_t fine = misfit(words, flat, kMostRuns, half);
  std::pair<uint64_t, size_t> best{UINT64_MAX, 0};
  for (size_t i = 0; i < finalists; ++i) {
    best = std::min(best, score(scores[i].second, kMostRuns, fine));
  }
  return best.second;
}

}  // namespace

PaddedWords::PaddedWords(LazyWords& lazy)
    : lazy_(&lazy), words_(lazy.data()), count_(lazy.count()) {}

void PaddedWords::need(const Predictor& predictor, std::span<const size_t> starts, size_t length) {
  if (lazy_ != nullptr) lazy_->map_for(predictor, starts, length);
}

const uint32_t* PaddedWords::for_predictor(const Predictor& predictor) {
  const size_t reach = std::max(predictor.reach(), zeros_);
  std::fill(words_ - reach, words_ - zeros_, 0);
  zeros_ = reach;
  return words_;
}

Axes::Axes(const std::vector<uint64_t>& shape, size_t fields) : distances_{fields}, lag_(fields) {
  size_t distance = fields;
  for (size_t rank = shape.size(); rank > 1; --rank) {
    distance *= std::clamp<uint64_t>(shape[rank - 1], 1, UINT16_MAX + 1);
    given_ = true;
    if (distance > UINT16_MAX) break;
    if (distance != distances_.back()) distances_.push_back(distance);
  }
}

void Axes::study(PaddedWords& words, pack::Predictor hint) {
  if (given_) return;
  lag_ = hint.lag > 1 ? hint.lag : distances_[0];
  row_ = hint.row;
  third_ = row_ == 0 ? 0 : find_third_axis(words, std::max<size_t>(hint.lag, 1), row_);
}

std::vector<size_t> Axes::candidates(pack::Predictor hint) const {
  if (given_) return distances_;
  const size_t lag = hint.lag > 1 ? hint.lag : lag_;
  std::vector<size_t> distances{1};
  for (const size_t distance : {lag, hint.row != 0 ? hint.row : row_, third_}) {
    if (distance > 1) distances.push_back(distance);
  }
  return distances;
}

// Adds the difference that helps most, until none helps.
Predictor Axes::choose(PaddedWords& words, pack::Predictor hint) const {
  const std::vector<size_t> distances = candidates(hint);
  const size_t runs = std::clamp<size_t>(words.count() / 512, kLeastRuns, kMostRuns);
  Predictor best;
  uint32_t least = misfit(words, best, runs);
  for (size_t order = 0; order < kMaxDistances && best.count == order; ++order) {
    const Predictor base = best;
    for (const size_t distance : distances) {
      const uint32_t score = misfit(words, base.with(distance), runs);
      if (score >= least) continue;
      least = score;
      best = base.with(distance);
    }
  }
  return best;
}

}  // namespace sluice::huffman
