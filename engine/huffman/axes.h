// Knows or finds the axes of a message's array, and chooses each chunk's predictor along them.
#pragma once

#include <vector>

#include "engine/huffman/lorenzo.h"

namespace sluice::huffman {

// One stream of a chunk. It may write to the `count` words before the first.
class PaddedWords {
 public:
  PaddedWords(uint32_t* words, size_t count) : words_(words), count_(count) {}

  [[nodiscard]] size_t count() const { return count_; }

  // The words, with enough zeros before them for `predictor`, whose reach is at most count().
  const uint32_t* for_predictor(const Predictor& predictor);

 private:
  uint32_t* words_;
  size_t count_;
  size_t zeros_ = 0;
};

class Axes {
 public:
  // The shape has the slowest dimension first, and is empty if unknown.
  Axes(const std::vector<uint64_t>& shape, size_t fields);

  void next_chunk() { settled_ = false; }

  // `hint` is what pack would use. Within a chunk, equal words get equal predictors.
  Predictor choose(PaddedWords& words, pack::Predictor hint);

 private:
  void detect(PaddedWords& words, pack::Predictor hint);

  std::vector<size_t> distances_;
  bool given_ = false;
  bool settled_ = false;  // for this chunk
  size_t lag_;
  size_t row_ = 0;
  size_t third_ = 0;
  size_t chunks_since_search_ = 0;
};

}  // namespace sluice::huffman
