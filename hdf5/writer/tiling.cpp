#include "hdf5/writer/tiling.h"

#include <algorithm>
#include <numeric>

namespace sluice::hdf5 {
namespace {

uint64_t steps_over(uint64_t length, uint64_t step) { return (length + step - 1) / step; }

// Blocks begin at multiples of `period`, which is 0 if none cuts this dimension.
uint64_t choose_extent(uint64_t length, uint64_t period, uint64_t most) {
  for (uint64_t extent = most; period != 0 && 2 * extent > most; --extent) {
    const uint64_t padding = steps_over(length, extent) * extent - length;
    if (period % extent == 0 && padding <= length / 32) return extent;
  }
  return steps_over(length, steps_over(length, most));
}

Box whole_chunks_around(const Box& block, const Point& chunk_shape) {
  Box around = block;
  for (size_t d = 0; d < chunk_shape.size(); ++d) {
    const uint64_t step = chunk_shape[d];
    around.start[d] = block.start[d] / step * step;
    around.count[d] = steps_over(block.start[d] + block.count[d], step) * step - around.start[d];
  }
  return around;
}

Point centre_of(const Box& box) {
  Point centre = box.start;
  for (size_t d = 0; d < centre.size(); ++d) centre[d] += box.count[d] / 2;
  return centre;
}

}  // namespace

Point choose_chunk_shape(const Point& shape, std::span<const Box> blocks, size_t width,
                         uint64_t most_bytes) {
  Point chunk(shape.size(), 1);
  if (volume(shape) == 0) return chunk;
  for (size_t d = shape.size(); d-- > 0;) {
    uint64_t period = 0;
    uint64_t longest = 1;
    for (const Box& block : blocks) {
      if (block.empty()) continue;
      period = std::gcd(period, block.start[d]);
      longest = std::max(longest, block.count[d]);
    }
    const uint64_t fitting = most_bytes / (volume(chunk) * width);
    chunk[d] = choose_extent(shape[d], period, std::min(longest, fitting));
  }
  return chunk;
}

Share share_of(int rank, const Point& shape, const Point& chunk_shape,
               std::span<const Box> blocks) {
  const Box& mine = blocks[rank];
  if (mine.empty()) return {};
  const Box field{Point(shape.size(), 0), shape};
  const Box around = whole_chunks_around(mine, chunk_shape);
  std::vector<int> neighbours;
  for (int peer = 0; peer < std::ssize(blocks); ++peer) {
    if (peer != rank && !intersection(around, blocks[peer]).empty()) neighbours.push_back(peer);
  }

  Share share;
  for_each_point(around, chunk_shape, [&](const Point& origin) {
    OwnedChunk chunk{intersection({origin, chunk_shape}, field), {}};
    const Point centre = centre_of(chunk.box);
    for (const int peer : neighbours) {
      if (blocks[peer].contains(centre)) {
        share.outgoing.push_back({peer, intersection(chunk.box, mine)});
        return;
      }
      Box part = intersection(chunk.box, blocks[peer]);
      if (!part.empty()) chunk.incoming.push_back({peer, std::move(part)});
    }
    share.chunks.push_back(std::move(chunk));
  });
  return share;
}

}  // namespace sluice::hdf5
