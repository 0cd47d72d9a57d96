// Lorenzo prediction on a flat array: one difference along each axis, given as a distance between
// elements. An axis that comes twice predicts to the second order.
#pragma once

#include "engine/huffman/format.h"

namespace sluice::huffman {

struct Predictor {
  std::array<uint16_t, kMaxDistances> distances{};
  size_t count = 0;

  [[nodiscard]] Predictor with(size_t distance) const;
  [[nodiscard]] size_t reach() const;  // how far back it looks
};

// For up to a tile. Reads predictor.reach() words before `words`.
void take_differences(const Predictor& predictor, const uint32_t* words, size_t count,
                      uint32_t* residuals);

// The reverse, in place, for a whole chunk.
void sum_differences(const Predictor& predictor, uint32_t* words, size_t count);

}  // namespace sluice::huffman
