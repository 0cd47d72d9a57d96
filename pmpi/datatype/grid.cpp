#include "pmpi/datatype/grid.h"

#include <algorithm>

#include "engine/frame.h"

namespace sluice::pmpi {

void Grid::extend(uint64_t bytes) {
  if (periods.empty() || bytes > periods.back()) periods.push_back(bytes);
}

void Grid::intersect(const Grid& other) {
  periods.erase(std::ranges::mismatch(periods, other.periods).in1, periods.end());
  declared = declared && other.declared && !periods.empty();
}

std::vector<uint64_t> Grid::shape(uint64_t bytes, uint64_t value_bytes) const {
  if (!declared && bytes >= kChunkBytes) return {};  // long enough for a search of the rows
  std::vector<uint64_t> extents;
  uint64_t spanned = value_bytes;
  for (const uint64_t period : periods) {
    if (period <= spanned || period % spanned != 0 || (!declared && period >= bytes)) continue;
    // So long a row predicts nothing within a chunk, but may be a plane that was flattened.
    if (extents.empty() && period > kChunkBytes / 2) return {};
    extents.push_back(period / spanned);
    spanned = period;
  }
  if (extents.empty()) return {};
  extents.push_back((bytes + spanned - 1) / spanned);
  std::ranges::reverse(extents);
  return extents;
}

}  // namespace sluice::pmpi
