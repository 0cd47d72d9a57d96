// A chunk's words for one who reads only a few runs of them: each is mapped when first asked for.
#pragma once

#include <bitset>

#include "engine/huffman/lorenzo.h"
#include "engine/huffman/word_buffer.h"
#include "engine/pack/codec.h"

namespace sluice::huffman {

// For mappings of one word.
class LazyWords {
 public:
  LazyWords(const pack::Plan& plan, Bytes chunk);

  // As many words before them may be written.
  [[nodiscard]] uint32_t* data() const { return buffer_.data() + round_up(count_, kTile); }
  [[nodiscard]] size_t count() const { return count_; }

  // Maps all that take_differences() reads for runs of `length` words that start at these places.
  void map_for(const Predictor& predictor, std::span<const size_t> starts, size_t length);

 private:
  static constexpr size_t kBlock = pack::kBatch;

  void map_block(size_t block);
  pack::Escapes map(size_t first, size_t most, uint32_t* out);

  pack::Mapper mapper_;
  Bytes chunk_;
  size_t width_;
  size_t count_;
  size_t coarse_tiles_;
  WordBuffer buffer_;
  std::bitset<kChunkBytes / sizeof(uint16_t) / kBlock> mapped_;
};

}  // namespace sluice::huffman
