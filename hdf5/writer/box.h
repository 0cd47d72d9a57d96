// Rectangular parts of an array. Dimensions go from the slowest to the fastest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace sluice::hdf5 {

using Point = std::vector<uint64_t>;

uint64_t volume(const Point& extents);

struct Box {
  Point start;
  Point count;

  [[nodiscard]] bool empty() const { return volume(count) == 0; }
  [[nodiscard]] bool contains(const Point& point) const;
  bool operator==(const Box&) const = default;
};

Box intersection(const Box& first, const Box& second);

// Visits start + k * step for every k that stays in the box, the last dimension fastest.
void for_each_point(const Box& box, const Point& step,
                    const std::function<void(const Point&)>& visit);

// Visits the longest runs of the box that are unbroken in arrays of both these extents.
void for_each_run(const Box& box, const Point& extents, const Point& other_extents,
                  const std::function<void(const Point& first, size_t count)>& visit);

// Where values lie in memory: an array of `extents`, whose first value is that of `origin`.
struct Window {
  Point origin;
  Point extents;
  size_t width = 0;  // of a value

  [[nodiscard]] size_t offset_of(const Point& point) const;
  [[nodiscard]] bool holds_in_one_run(const Box& box) const;
};

void copy_box(const Box& box, const std::byte* from, const Window& source, std::byte* to,
              const Window& target);

// Fills an array beyond its first `filled` values in each dimension with the nearest of those.
void repeat_edges(std::byte* values, const Point& extents, const Point& filled, size_t width);

}  // namespace sluice::hdf5
