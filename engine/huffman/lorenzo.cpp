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

// Along kOrder of the distances.
template <size_t kOrder>
void differences(const uint16_t* first_distance, const uint32_t* __restrict words, size_t count,
                 uint32_t* __restrict residuals) {
  std::array<size_t, kMaxDistances> distances{};
  std::copy_n(first_distance, kOrder, distances.begin());
  for (size_t i = 0; i < count; ++i) residuals[i] = difference<kOrder>(distances, words + i);
}

// Each distance doubles the loads, so a long run takes the last two in a pass of their own.
template <size_t kOrder>
void differences_in_steps(const uint16_t* distances, const uint32_t* words, size_t count,
                          uint32_t* residuals) {
  const size_t before = std::accumulate(distances, distances + kOrder - 2, size_t{0});
  if (2 * before > count || count < 4 * kGroup) {
    differences<kOrder>(distances, words, count, residuals);
    return;
  }
  alignas(64) std::array<uint32_t, kTile / 2 + kTile> partial;
  uint32_t* middle = &partial[kTile / 2];
  differences<2>(distances + kOrder - 2, words - before, before, middle - before);
  differences<2>(distances + kOrder - 2, words, count, middle);
  differences<kOrder - 2>(distances, middle, count, residuals);
}

void add(const uint32_t* __restrict from, size_t count, uint32_t* __restrict to) {
  for (size_t i = 0; i < count; ++i) to[i] += from[i];
}

// These two return how far they got.
size_t sum_neighbours(uint32_t* words, size_t count) {
  using Eight = uint32_t __attribute__((vector_size(32)));
  Eight before{};
  size_t i = 0;
  for (; i + 8 <= count; i += 8) {
    Eight sums;
    std::memcpy(&sums, words + i, sizeof sums);
    sums += __builtin_shufflevector(Eight{}, sums, 3, 8, 9, 10, 7, 12, 13, 14);
    sums += __builtin_shufflevector(Eight{}, sums, 2, 3, 8, 9, 6, 7, 12, 13);
    const Eight halves = __builtin_shufflevector(sums, sums, 3, 3, 3, 3, 7, 7, 7, 7);
    const Eight swapped = __builtin_shufflevector(halves, halves, 4, 5, 6, 7, 0, 1, 2, 3);
    sums += before + __builtin_shufflevector(Eight{}, swapped, 0, 1, 2, 3, 12, 13, 14, 15);
    std::memcpy(words + i, &sums, sizeof sums);
    before += halves + swapped;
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
  std::array<uint16_t, kMaxDistances> sorted = predictor.distances;
  if (predictor.count > 2 && count >= 4 * kGroup) {
    std::ranges::sort(sorted, {}, [](uint16_t distance) { return distance - 1U; });  // 0 comes last
  }
  vectorised([&, words, count, residuals] {
    switch (predictor.count) {
      case 0:
        differences<0>(sorted.data(), words, count, residuals);
        break;
      case 1:
        differences<1>(sorted.data(), words, count, residuals);
        break;
      case 2:
        differences<2>(sorted.data(), words, count, residuals);
        break;
      case 3:
        differences_in_steps<3>(sorted.data(), words, count, residuals);
        break;
      default:
        differences_in_steps<4>(sorted.data(), words, count, residuals);
    }
  });
}

void sum_differences(const Predictor& predictor, uint32_t* words, size_t count) {
  vectorised([=] {
    for (size_t k = 0; k < predictor.count; ++k) sum_along(predictor.distances[k], words, count);
  });
}

}  // namespace sluice::huffman
