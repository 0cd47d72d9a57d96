#include "engine/huffman/lorenzo.h"

#include <algorithm>
#include <numeric>

#include "engine/huffman/loops.h"

namespace sluice::huffman {
namespace {

template <size_t kOrder>
uint32_t difference(const std::array<size_t, kMaxDistances>& distances, const uint32_t* word) {
  if constexpr (kOrder == 0) {
    return *word;
  } else {
    return difference<kOrder - 1>(distances, word) -
           difference<kOrder - 1>(distances, word - distances[kOrder - 1]);
  }
}

template <size_t kOrder = 0>
void differences(const Predictor& predictor, const uint32_t* __restrict words, size_t count,
                 uint32_t* __restrict residuals) {
  if constexpr (kOrder < kMaxDistances) {
    if (predictor.count > kOrder) {
      differences<kOrder + 1>(predictor, words, count, residuals);
      return;
    }
  }
  std::array<size_t, kMaxDistances> distances{};
  std::ranges::copy(predictor.distances, distances.begin());
  for (size_t i = 0; i < count; ++i) residuals[i] = difference<kOrder>(distances, words + i);
}

void add(const uint32_t* __restrict from, size_t count, uint32_t* __restrict to) {
  for (size_t i = 0; i < count; ++i) to[i] += from[i];
}

// These two return how far they got.
size_t sum_neighbours(uint32_t* words, size_t count) {
  using Four = uint32_t __attribute__((vector_size(16)));
  Four before{};
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    auto sums = load<Four>(words + i);
    sums += __builtin_shufflevector(Four{}, sums, 3, 4, 5, 6);
    sums += __builtin_shufflevector(Four{}, sums, 2, 3, 4, 5);
    const Four result = sums + before;
    std::memcpy(words + i, &result, sizeof result);
    before += __builtin_shufflevector(sums, sums, 3, 3, 3, 3);
  }
  return i;
}

template <size_t kFields>
size_t sum_fields(uint32_t* words, size_t count) {
  std::array<uint32_t, kFields> sums{};
  size_t i = 0;
  for (; i + kFields <= count; i += kFields) {
    for (size_t k = 0; k < kFields; ++k) words[i + k] = sums[k] += words[i + k];
  }
  return i;
}

void sum_along(size_t distance, uint32_t* words, size_t count) {
  size_t done = 0;
  if (distance == 1) done = sum_neighbours(words, count);
  if (distance == 2) done = sum_fields<2>(words, count);
  if (distance == 3) done = sum_fields<3>(words, count);
  for (size_t i = std::max(done, distance); i < count; i += distance) {
    add(words + i - distance, std::min(distance, count - i), words + i);
  }
}

}  // namespace

Predictor Predictor::with(size_t distance) const {
  Predictor longer = *this;
  longer.distances[longer.count++] = static_cast<uint16_t>(distance);
  return longer;
}

size_t Predictor::reach() const {
  return std::accumulate(distances.begin(), distances.end(), size_t{0});
}

void take_differences(const Predictor& predictor, const uint32_t* words, size_t count,
                      uint32_t* residuals) {
  vectorised([=] { differences(predictor, words, count, residuals); });
}

void sum_differences(const Predictor& predictor, uint32_t* words, size_t count) {
  vectorised([=] {
    for (size_t k = 0; k < predictor.count; ++k) sum_along(predictor.distances[k], words, count);
  });
}

}  // namespace sluice::huffman
