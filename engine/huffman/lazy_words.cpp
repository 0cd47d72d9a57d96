#include "engine/huffman/lazy_words.h"

namespace sluice::huffman {

LazyWords::LazyWords(const pack::Plan& plan, Bytes chunk)
    : mapper_(plan),
      chunk_(chunk),
      width_(pack::element_bytes(plan.mapping)),
      count_(chunk.size() / width_),
      coarse_tiles_(plan.coarse_tiles),
      buffer_(2 * round_up(count_, kTile)) {}

void LazyWords::map_for(const Predictor& predictor, std::span<const size_t> starts, size_t length) {
  // A difference looks back by the sum of any of the distances. Short ones just lengthen the run.
  std::array<size_t, 1 << kMaxDistances> sums{};
  size_t count = 1;
  size_t near = 0;
  for (const size_t distance : std::span(predictor.distances).first(predictor.count)) {
    if (distance <= kGroup) {
      near += distance;
      continue;
    }
    for (size_t i = 0; i < count; ++i) sums[count + i] = sums[i] + distance;
    count *= 2;
  }
  for (const size_t back : std::span(sums).first(count)) {
    for (const size_t start : starts) {
      if (start + length <= back) continue;
      const size_t first = start - std::min(start, back + near);
      for (size_t block = first / kBlock; block * kBlock < start + length - back; ++block) {
        if (!mapped_[block]) map_block(block);
      }
    }
  }
}

// An escape takes its word from anywhere in its tile.
void LazyWords::map_block(size_t block) {
  const size_t first = block * kBlock;
  alignas(64) std::array<uint32_t, kTile> words;
  if (map(first, kBlock, words.data()) == pack::Escapes::none) {
    std::copy_n(words.data(), kBlock, data() + first);
    mapped_[block] = true;
    return;
  }
  const size_t tile = first / kTile * kTile;
  map(tile, kTile, data() + tile);
  for (size_t at = tile; at < tile + kTile; at += kBlock) mapped_[at / kBlock] = true;
}

pack::Escapes LazyWords::map(size_t first, size_t most, uint32_t* out) {
  const size_t count = std::min(most, count_ - first);
  const std::byte* in = &chunk_[first * width_];
  std::array<std::byte, kTile * sizeof(double)> padded;
  if (count % kBlock != 0) {
    std::fill(std::copy_n(in, count * width_, padded.begin()), padded.end(), std::byte{0});
    in = padded.data();
  }
  Mask escapes;
  return mapper_.map(in, count, first / kTile < coarse_tiles_, {out, out}, escapes);
}

}  // namespace sluice::huffman
