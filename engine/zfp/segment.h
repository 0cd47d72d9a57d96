// Codes a run of cells, which is one thread's task.
#pragma once

#include <vector>

#include "engine/zfp/plan.h"
#include "engine/zfp/promise.h"

namespace sluice::zfp {

struct CellRange {
  uint32_t first = 0;
  uint32_t last = 0;
};

// A segment has so many points, so that at a fixed rate it ends with a whole word.
inline constexpr uint32_t kSegmentPoints = 1 << 14;

constexpr uint32_t segment_count(const Layout& layout) {
  return divide_up(layout.cells(), kSegmentPoints / layout.cell_size());
}

constexpr CellRange cells_of(const Layout& layout, uint32_t segment) {
  const uint32_t each = kSegmentPoints / layout.cell_size();
  return {segment * each, std::min(layout.cells(), (segment + 1) * each)};
}

struct Segment {
  std::vector<uint64_t> words{};
  std::vector<uint32_t> misses{};  // the positions of values that come back outside the bounds
  double bound = 0;                // on the error of all others
};

// Without a fixed rate, cells are coded to the bounds, and then `finer` by so many bits.
Segment encode_segment(Type type, const Plan& plan, const Bounds& bounds, int finer, Bytes block,
                       CellRange cells);

// Throws an Error if the stream is damaged.
void decode_segment(Type type, const Plan& plan, Bytes stream, CellRange cells, MutableBytes block);

}  // namespace sluice::zfp
