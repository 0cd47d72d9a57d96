// Chooses each list's codebook, and follows the histogram along a message as CEAZ does: it keeps
// the book that it built, builds a new one, or goes back to the dictionary.
#pragma once

#include <optional>

#include "engine/huffman/dictionary.h"

namespace sluice::huffman {

class BookKeeper {
 public:
  // The lists between these two calls are a sample, one in kStudySparseness of a chunk's, and
  // decide on the built book. At all other times equal lists get equal books.
  void begin_study() { study_.emplace(Summary{}); }
  void end_study();

  void forget() { built_.reset(); }

  void begin_frame() { carries_ = false; }

  // The histogram counts one number in `stride`. Only residuals teach the built book.
  Choice choose(const Histogram& histogram, int stride, bool residuals);

  [[nodiscard]] std::optional<Lengths> built() const {
    return built_ ? std::optional(lengths_) : std::nullopt;
  }

  // The book that this frame must carry, or null.
  [[nodiscard]] const Lengths* carried() const { return carries_ ? &lengths_ : nullptr; }

 private:
  // Of a sample. No earlier choice has a part in it.
  struct Summary {
    Counts counts{};
    uint64_t dictionary_bits = 0;
  };

  void update(const Summary& summary);

  Lengths lengths_{};
  std::optional<EncodeTable> built_;
  uint64_t excess_bits_ = 0;  // over the entropy, on the sample that it was built from
  std::optional<Summary> study_;
  bool carries_ = false;
};

}  // namespace sluice::huffman
