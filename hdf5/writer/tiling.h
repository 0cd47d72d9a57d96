// HDF5's chunks all have one shape, and the ranks' blocks need not. This lays the one on the other.
#pragma once

#include <span>
#include <vector>

#include "hdf5/writer/box.h"

namespace sluice::hdf5 {

inline constexpr uint64_t kUsualChunkBytes = uint64_t{1} << 20;  // fits HDF5's default chunk cache

// Chunks of up to `most_bytes`, which end where the blocks do if those allow it.
Point choose_chunk_shape(const Point& shape, std::span<const Box> blocks, size_t width,
                         uint64_t most_bytes = kUsualChunkBytes);

// The part of a chunk that lies in the block of one rank, and that another rank codes.
struct Piece {
  int peer;
  Box box;
};

struct OwnedChunk {
  Box box;  // cut off at the edge of the field
  std::vector<Piece> incoming;
};

// A chunk is coded by the rank that holds its centre. All ranks list pieces in the same order.
struct Share {
  std::vector<OwnedChunk> chunks;
  std::vector<Piece> outgoing;
};

// The blocks, one for each rank, must cover the field exactly once.
Share share_of(int rank, const Point& shape, const Point& chunk_shape, std::span<const Box> blocks);

}  // namespace sluice::hdf5
