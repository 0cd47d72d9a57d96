#include "hdf5/writer/space.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace sluice::hdf5 {

std::vector<Region> reserve_regions(std::span<const uint64_t> rooms) {
  std::vector<Region> regions;
  uint64_t start = kFirstDataByte;
  for (const uint64_t room : rooms) {
    regions.push_back({.start = start, .room = room});
    start += room;
  }
  return regions;
}

Overflow place_overflow(std::span<const Region> regions, std::span<const uint64_t> sizes) {
  Overflow overflow{.addresses = std::vector<uint64_t>(sizes.size())};
  std::multimap<uint64_t, uint64_t> holes;  // length, then start
  for (const Region& region : regions) {
    if (region.used == 0) continue;
    holes.emplace(region.start - overflow.end, overflow.end);
    overflow.end = region.start + region.used;
  }

  std::vector<size_t> largest_first(sizes.size());
  std::iota(largest_first.begin(), largest_first.end(), 0);
  std::ranges::stable_sort(largest_first, std::greater<>(), [&](size_t i) { return sizes[i]; });
  for (const size_t i : largest_first) {
    const auto hole = holes.lower_bound(sizes[i]);
    if (hole == holes.end()) {
      overflow.addresses[i] = overflow.end;
      overflow.end += sizes[i];
    } else {
      overflow.addresses[i] = hole->second;
      holes.emplace(hole->first - sizes[i], hole->second + sizes[i]);
      holes.erase(hole);
    }
  }
  return overflow;
}

}  // namespace sluice::hdf5
