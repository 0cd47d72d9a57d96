#include "hdf5/writer/box.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace sluice::hdf5 {

uint64_t volume(const Point& extents) {
  return std::accumulate(extents.begin(), extents.end(), uint64_t{1}, std::multiplies<>());
}

bool Box::contains(const Point& point) const {
  for (size_t d = 0; d < point.size(); ++d) {
    if (point[d] < start[d] || point[d] >= start[d] + count[d]) return false;
  }
  return true;
}

Box intersection(const Box& first, const Box& second) {
  Box both = first;
  for (size_t d = 0; d < both.start.size(); ++d) {
    both.start[d] = std::max(first.start[d], second.start[d]);
    const uint64_t end =
        std::min(first.start[d] + first.count[d], second.start[d] + second.count[d]);
    both.count[d] = std::max(end, both.start[d]) - both.start[d];
  }
  return both;
}

void for_each_point(const Box& box, const Point& step,
                    const std::function<void(const Point&)>& visit) {
  if (box.empty()) return;
  Point point = box.start;
  for (size_t d = point.size(); d > 0;) {
    visit(point);
    for (d = point.size(); d > 0; --d) {
      point[d - 1] += step[d - 1];
      if (point[d - 1] < box.start[d - 1] + box.count[d - 1]) break;
      point[d - 1] = box.start[d - 1];
    }
  }
}

void for_each_run(const Box& box, const Point& extents, const Point& other_extents,
                  const std::function<void(const Point& first, size_t count)>& visit) {
  Point run(box.count.size(), 1);
  for (size_t d = run.size(); d-- > 0;) {
    run[d] = box.count[d];
    if (run[d] != extents[d] || run[d] != other_extents[d]) break;
  }
  const size_t count = volume(run);
  for_each_point(box, run, [&](const Point& first) { visit(first, count); });
}

size_t Window::offset_of(const Point& point) const {
  size_t index = 0;
  for (size_t d = 0; d < point.size(); ++d) index = index * extents[d] + point[d] - origin[d];
  return index * width;
}

bool Window::holds_in_one_run(const Box& box) const {
  Point last = box.start;
  for (size_t d = 0; d < last.size(); ++d) last[d] += box.count[d] - 1;
  return offset_of(last) - offset_of(box.start) == (volume(box.count) - 1) * width;
}

void copy_box(const Box& box, const std::byte* from, const Window& source, std::byte* to,
              const Window& target) {
  for_each_run(box, source.extents, target.extents, [&](const Point& first, size_t count) {
    std::memcpy(to + target.offset_of(first), from + source.offset_of(first), count * source.width);
  });
}

void repeat_edges(std::byte* values, const Point& extents, const Point& filled, size_t width) {
  const size_t total = volume(extents) * width;
  size_t slice = width;
  for (size_t d = extents.size(); d-- > 0; slice *= extents[d]) {
    if (filled[d] == extents[d]) continue;
    for (std::byte* line = values; line < values + total; line += slice * extents[d]) {
      const std::byte* edge = line + (filled[d] - 1) * slice;
      for (size_t i = filled[d]; i < extents[d]; ++i) std::memcpy(line + i * slice, edge, slice);
    }
  }
}

}  // namespace sluice::hdf5
