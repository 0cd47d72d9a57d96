#include "io/index.h"

#include <algorithm>
#include <bit>
#include <iterator>

namespace sluice::io {
namespace {

// The part [from, to) of a single run.
Extent part_of(Extent extent, uint64_t from, uint64_t to) {
  extent.skip += from - extent.offset;
  extent.offset = from;
  extent.length = static_cast<uint32_t>(to - from);
  return extent;
}

Extent runs_of(Extent extent, uint64_t first, uint64_t count) {
  extent.offset += first * extent.stride;
  extent.skip += first * extent.length;
  extent.count = static_cast<uint32_t>(count);
  if (count == 1) extent.stride = 0;
  return extent;
}

}  // namespace

void Index::add(const Extent& extent) {
  if (extent.count == 1) {
    add_solid(extent);
  } else {
    add_strided(extent);
  }
}

void Index::add_all(const std::vector<Extent>& extents) {
  if (std::ranges::is_sorted(extents, {}, &Extent::offset)) {
    for (const Extent& extent : extents) add(extent);
    return;
  }
  std::vector<std::pair<uint64_t, const Extent*>> by_offset;
  by_offset.reserve(extents.size());
  for (const Extent& extent : extents) by_offset.emplace_back(extent.offset, &extent);
  std::ranges::sort(by_offset);
  constexpr size_t kAhead = 8;
  for (size_t i = 0; i < by_offset.size(); ++i) {
    if (i + kAhead < by_offset.size()) __builtin_prefetch(by_offset[i + kAhead].second);
    add(*by_offset[i].second);
  }
}

void Index::add_solid(const Extent& extent) {
  // Most writes overwrite nothing.
  const auto past = first_solid_past(extent.offset);
  if (past == solids_.end() || past->first >= extent.end()) {
    solids_.emplace_hint(past, extent.offset, extent);
    return;
  }
  split_solid_at(extent.offset);
  split_solid_at(extent.end());
  uint64_t from = extent.offset;
  auto next = first_solid_past(from);
  while (next != solids_.end() && next->first < extent.end()) {
    if (!older(extent, next->second)) {
      next = solids_.erase(next);
      continue;
    }
    if (from < next->first) solids_.emplace_hint(next, from, part_of(extent, from, next->first));
    from = next->second.end();
    ++next;
  }
  if (from < extent.end()) solids_.emplace_hint(next, from, part_of(extent, from, extent.end()));
}

void Index::add_strided(const Extent& extent) {
  auto& group = strided_[static_cast<int>(std::bit_width(extent.end() - extent.offset))];
  for (auto [at, last] = group.equal_range(extent.offset); at != last; ++at) {
    Extent& known = at->second;
    if (known.stride == extent.stride && known.length == extent.length &&
        known.count == extent.count) {
      if (older(known, extent)) known = extent;
      return;
    }
  }
  group.emplace(extent.offset, extent);
}

void Index::split_solid_at(uint64_t offset) {
  const auto at = first_solid_past(offset);
  if (at == solids_.end() || at->first >= offset) return;
  const Extent whole = at->second;
  const auto same = solids_.erase(at, at);  // erases nothing, but gives leave to write
  same->second = part_of(whole, whole.offset, offset);
  solids_.emplace_hint(std::next(same), offset, part_of(whole, offset, whole.end()));
}

Index::Solids::const_iterator Index::first_solid_past(uint64_t offset) const {
  // Writes tend to be at or near the end, where they need no search.
  auto near = solids_.end();
  for (int steps = 0; steps < 3; ++steps, --near) {
    if (near == solids_.begin() || std::prev(near)->second.end() <= offset) return near;
  }
  const auto next = solids_.upper_bound(offset);
  return next != solids_.begin() && std::prev(next)->second.end() > offset ? std::prev(next) : next;
}

void Index::cut(uint64_t size) {
  std::vector<Extent> crossing;
  for (auto& [width, group] : strided_) {
    const uint64_t reach = uint64_t{1} << width;
    for (auto at = group.lower_bound(size - std::min(size, reach)); at != group.end();) {
      const bool loses_bytes = at->second.end() > size;
      if (loses_bytes && at->first < size) crossing.push_back(at->second);
      at = loses_bytes ? group.erase(at) : std::next(at);
    }
  }
  for (const Extent& extent : crossing) {
    const uint64_t last = (size - 1 - extent.offset) / extent.stride;
    if (last > 0) add(runs_of(extent, 0, last));
    add(runs_of(extent, last, 1));
  }
  split_solid_at(size);
  solids_.erase(solids_.lower_bound(size), solids_.end());
}

void Index::find(const Run& range, std::vector<Extent>& found) const {
  for (auto at = first_solid_past(range.offset); at != solids_.end() && at->first < range.end();
       ++at) {
    found.push_back(at->second);
  }
  for (const auto& [width, group] : strided_) {
    const uint64_t reach = uint64_t{1} << width;
    for (auto at = group.lower_bound(range.offset - std::min(range.offset, reach));
         at != group.end() && at->first < range.end(); ++at) {
      if (at->second.end() > range.offset) found.push_back(at->second);
    }
  }
}

bool Index::covers(const Run& range) const {
  uint64_t reached = range.offset;
  for (auto at = first_solid_past(reached); reached < range.end(); ++at) {
    if (at == solids_.end() || at->first > reached) return false;
    reached = at->second.end();
  }
  return true;
}

uint64_t Index::next_data(uint64_t offset) const {
  const auto solid = first_solid_past(offset);
  uint64_t found = solid == solids_.end() ? UINT64_MAX : solid->first;
  for (const auto& [width, group] : strided_) {
    const uint64_t reach = uint64_t{1} << width;
    for (auto at = group.lower_bound(offset - std::min(offset, reach));
         at != group.end() && at->first < found && found > offset; ++at) {
      const Extent& extent = at->second;
      if (extent.end() <= offset) continue;
      const uint64_t into = offset - std::min(offset, extent.offset);
      const uint64_t runs_before = (into + extent.stride - extent.length) / extent.stride;
      found = std::min(found, extent.offset + runs_before * extent.stride);
    }
  }
  return std::max(found, offset);
}

std::vector<Extent> Index::all() const {
  std::vector<Extent> extents;
  find({0, UINT64_MAX}, extents);
  std::stable_sort(extents.begin(), extents.end(), older);
  return extents;
}

}  // namespace sluice::io
