// Knows or finds the axes of a message's array, and chooses each chunk's predictor along them.
#pragma once

#include <vector>

#include "engine/huffman/lorenzo.h"

namespace sluice::huffman {

class LazyWords;

// One stream of a chunk. It may write to the `count` words before the first.
class PaddedWords {
 public:
  PaddedWords(uint32_t* words, size_t count) : words_(words), count_(count) {}
  explicit PaddedWords(LazyWords& lazy);

  [[nodiscard]] size_t count() const { return count_; }

  // The words, with enough zeros before them for `predictor`, whose reach is at most count().
  const uint32_t* for_predictor(const Predictor& predictor);

  // To be called before the differences of such runs are taken.
  void need(const Predictor& predictor, std::span<const size_t> starts, size_t length);

 private:
  LazyWords* lazy_ = nullptr;
  uint32_t* words_;
  size_t count_;
  size_t zeros_ = 0;
};

class Axes {
 public:
  // The shape has the slowest dimension first, and is empty if unknown.
  Axes(const std::vector<uint64_t>& shape, size_t fields);

  // Finds the axes anew, unless they were given. `hint` is what pack would use.
  void study(PaddedWords& words, pack::Predictor hint);

  [[nodiscard]] bool given() const { return given_; }
  // Of the shape; the first is that of the fields.
  [[nodiscard]] const std::vector<size_t>& distances() const { return distances_; }
  [[nodiscard]] bool lacks_row() const { return !given_ && row_ == 0; }

  [[nodiscard]] Predictor choose(PaddedWords& words, pack::Predictor hint) const;

 private:
  [[nodiscard]] std::vector<size_t> candidates(pack::Predictor hint) const;

  std::vector<size_t> distances_;  // of the shape
  bool given_ = false;
  size_t lag_;
  size_t row_ = 0;
  size_t third_ = 0;
};

}  // namespace sluice::huffman
