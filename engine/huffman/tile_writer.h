// Writes the parts of a tile: its streams of residuals, and its escapes.
#pragma once

#include "engine/huffman/lists.h"

namespace sluice::huffman {

// Two streams of two lists, two sections of one list, all values, and the heads of all these.
inline constexpr size_t kMaxTileBytes = 6 * kMaxListBytes + 8 * kTile + 128;

using TileWords = std::array<uint32_t, kTile>;

// Uses up the first `count` residuals. Both functions return the end.
std::byte* write_stream(TileWords& residuals, size_t count, bool escapes_follow, BookKeeper& books,
                        std::byte* out, pack::Prefetch meanwhile = {});

struct Escapes {
  const Mask& mask;       // not empty
  const std::byte* tile;  // whole, even if `count` is less
  size_t count;
  size_t width;
};

// Adds the number of values that it had to write one by one to `listed`.
std::byte* write_escapes(const Escapes& escapes, BookKeeper& books, std::byte* out, size_t& listed);

}  // namespace sluice::huffman
