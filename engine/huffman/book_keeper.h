// Chooses each list's codebook, and follows the histogram from chunk to chunk as CEAZ does: it
// keeps the book that it built, builds a new one, or goes back to the dictionary.
#pragma once

#include <optional>

#include "engine/huffman/dictionary.h"

namespace sluice::huffman {

class BookKeeper {
 public:
  // Learns from the last frame that was begun. Until the next call, equal lists get equal books.
  void next_chunk();
  void begin_frame() { frame_ = {}; }

  // The histogram counts one number in `stride`. Only residuals teach the built book.
  Choice choose(const Histogram& histogram, int stride, bool residuals);

  // The book that this frame must carry, or null.
  [[nodiscard]] const Lengths* carried() const { return frame_.carries ? &lengths_ : nullptr; }

 private:
  struct Tally {
    Counts counts{};
    uint64_t spent_bits = 0;  // on those counts
    uint64_t saved_bits = 0;  // by the built book
    bool carries = false;
  };

  Lengths lengths_{};
  std::optional<EncodeTable> built_;
  Tally frame_;
};

}  // namespace sluice::huffman
