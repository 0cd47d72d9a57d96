// Small boxes of an array of f32 or f64, as samples for the block codecs.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/bits.h"
#include "engine/distortion.h"
#include "engine/multilevel/promise.h"

namespace sluice::multilevel {

constexpr size_t volume(const Axes& lengths) {
  return size_t{lengths[0]} * lengths[1] * lengths[2];
}

constexpr size_t index_in(const Axes& shape, size_t z, size_t y, size_t x) {
  return (z * shape[1] + y) * shape[2] + x;
}

constexpr Axes whole_slices(Axes shape, size_t count) {
  const size_t slowest = shape[0] > 1 ? 0 : shape[1] > 1 ? 1 : 2;
  shape[slowest] = count / (volume(shape) / shape[slowest]);
  return shape;
}

// A part of an array. It owns the first `owned` points along each axis, and the rest is the next
// box's.
struct Box {
  Axes corner{};
  Axes lengths{};
  Axes owned{};
  Axes at_end{};  // 1 along the axes where it reaches the array's end
  float weight = 1;
};

// Cuts the whole planes or rows of an array into boxes, and chooses some.
class Boxes {
 public:
  // Each side is a power of two and at least its `pitch`, or else as long as the array. Boxes that
  // `overlap` share a face with the next, and the last runs to the end; others are of one size.
  Boxes(Bytes values, size_t width, const Axes& shape, const Axes& pitch, size_t least_points,
        bool overlap)
      : values_(values),
        width_(width),
        shape_(whole_slices(shape, values.size() / width)),
        pitch_(pitch),
        overlap_(overlap) {
    const auto is_whole = [&](size_t k) { return lengths_[k] == shape_[k]; };
    for (;;) {
      for (size_t k = 0; k < kAxes; ++k) {
        lengths_[k] = std::min(pitch_[k] + (overlap ? 1 : 0), shape_[k]);
      }
      const size_t shortest = std::ranges::min(std::array{2, 1, 0}, {}, [&](size_t k) {
        return std::pair{is_whole(k), pitch_[k]};
      });
      if (is_whole(shortest) || volume(lengths_) >= least_points) break;
      pitch_[shortest] *= 2;
    }
    for (size_t k = 0; k < kAxes; ++k) {
      const uint32_t rest = overlap ? (pitch_[k] - 1) / 2 : 0;
      cells_[k] = std::max((shape_[k] + rest) / pitch_[k], 1U);
    }
  }

  [[nodiscard]] const Axes& shape() const { return shape_; }

  // They hold about `points` values. Of many more that are spread evenly, these run from the
  // smoothest to the roughest, as the bounds see them. With `favour_rough`, those that will take
  // more bits are more likely to be chosen, and weigh less.
  [[nodiscard]] std::vector<Box> choose(size_t points, const Bounds& bounds,
                                        bool favour_rough) const {
    const size_t wanted = std::min(divide_up(points, volume(lengths_)), volume(cells_));
    const size_t looks = std::min(volume(cells_), wanted * kLooks);
    const size_t probes = std::clamp<size_t>(volume(lengths_) / kPointsForAProbe, 1, 32);
    std::vector<std::pair<double, size_t>> ranked(looks);
    const ValueReader reader(width_ == 4 ? Type::f32 : Type::f64, bounds.fill, values_);
    double mean = 0;
    for (size_t i = 0; i < looks; ++i) {
      ranked[i] = {roughness(box_of(i, looks), reader, bounds, probes), i};
      mean += ranked[i].first / static_cast<double>(looks);
    }
    std::ranges::sort(ranked);
    std::vector<Box> chosen;
    double passed = 0;
    for (const auto& [rough, index] : ranked) {
      const double chance =
          favour_rough && mean > 0 ? (1 + kFavour * rough / mean) / (1 + kFavour) : 1;
      passed += chance * static_cast<double>(wanted) / static_cast<double>(looks);
      const double times = std::floor(passed + 0.5);
      if (times == 0) continue;
      passed -= times;
      chosen.push_back(box_of(index, looks));
      chosen.back().weight = static_cast<float>(times / chance);
    }
    return chosen;
  }

  void append(const Box& box, std::vector<std::byte>& out) const {
    for (size_t z = 0; z < box.lengths[0]; ++z) {
      for (size_t y = 0; y < box.lengths[1]; ++y) {
        const size_t first = index_in(shape_, box.corner[0] + z, box.corner[1] + y, box.corner[2]);
        const Bytes row = values_.subspan(first * width_, box.lengths[2] * width_);
        out.insert(out.end(), row.begin(), row.end());
      }
    }
  }

 private:
  static constexpr size_t kLooks = 15;  // for each box that is chosen
  static constexpr size_t kPointsForAProbe = 256;
  static constexpr double kFavour = 2;  // how much roughness counts, beside an even chance

  // Steps by the inverse powers of the plastic number leave no gaps in a plane.
  static std::array<uint64_t, kAxes> spread(size_t index, size_t count) {
    const auto turn = static_cast<uint32_t>(index + 1);
    return {((2 * index + 1) << 31) / count, uint32_t{turn * 0x91e1'0da5U},
            uint32_t{turn * 0xc13f'a9a9U}};
  }

  [[nodiscard]] Axes cell_of(size_t index, size_t count) const {
    Axes cell;
    if (count == volume(cells_)) {
      for (size_t k = kAxes; k-- > 0; index /= cells_[k]) cell[k] = index % cells_[k];
      return cell;
    }
    auto parts = spread(index, count);
    std::swap(parts[0], parts[cells_[0] > 1 ? 0 : cells_[1] > 1 ? 1 : 2]);
    for (size_t k = 0; k < kAxes; ++k) cell[k] = parts[k] * cells_[k] >> 32;
    return cell;
  }

  [[nodiscard]] Box box_of(size_t index, size_t count) const {
    const Axes cell = cell_of(index, count);
    Box box{.lengths = lengths_};
    for (size_t k = 0; k < kAxes; ++k) {
      box.corner[k] = cell[k] * pitch_[k];
      box.at_end[k] = cell[k] + 1 == cells_[k] ? 1 : 0;
      if (overlap_ && box.at_end[k] != 0) box.lengths[k] = shape_[k] - box.corner[k];
      box.owned[k] = box.at_end[k] != 0 ? box.lengths[k] : pitch_[k];
    }
    return box;
  }

  // About the bits that cubic interpolation leaves at a few points.
  [[nodiscard]] double roughness(const Box& box, const ValueReader& values, const Bounds& bounds,
                                 size_t probes) const {
    const std::array<size_t, kAxes> strides{size_t{shape_[1]} * shape_[2], shape_[2], 1};
    double total = 0;
    for (size_t probe = 0; probe < probes; ++probe) {
      const size_t axis = probe % 2 == 0 && shape_[2] > 6 ? 2 : shape_[1] > 6 ? 1 : 0;
      const auto parts = spread(probe, probes);
      size_t at = 0;
      for (size_t k = 0; k < kAxes; ++k) {
        at += (box.corner[k] + (parts[k] * box.owned[k] >> 32)) * strides[k];
      }
      const size_t gap = strides[shape_[axis] > 6 ? axis : kInner];
      if (at < 3 * gap || at + 3 * gap >= values.size()) continue;
      const double own = values[at];
      const double near = values[at - gap] + values[at + gap];
      const double far = values[at - 3 * gap] + values[at + 3 * gap];
      const double bound = bounds.absolute > 0 ? bounds.absolute : bounds.pwrel * std::abs(own);
      const double steps = std::abs(own - (9 * near - far) / 16) / bound;
      if (std::isnan(own) || own == 0) continue;
      const double size = 1 + (steps < 0x1p40 ? steps : 3);
      total += static_cast<double>(std::bit_cast<int64_t>(size)) * 0x1p-52 - 1023;
    }
    return total;
  }

  Bytes values_;
  size_t width_;
  Axes shape_;
  Axes pitch_;
  bool overlap_;
  Axes lengths_{};
  Axes cells_{};  // boxes along each axis
};

}  // namespace sluice::multilevel
