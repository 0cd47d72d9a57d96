// How a block of values is cut into zfp's cells of 4, 16 or 64. docs/zfp-format.md specifies it.
// This header also compiles for a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "engine/bits.h"

namespace sluice::zfp {

inline constexpr size_t kLargestBlock = size_t{32} << 20;  // bytes of values
inline constexpr uint32_t kMostFields = 4;
inline constexpr uint32_t kSide = 4;
inline constexpr uint32_t kLargestCell = kSide * kSide * kSide;

template <class Real>
struct Limits {
  static constexpr int kPlanes = 8 * sizeof(Real);
  static constexpr int kFractionBits = std::numeric_limits<Real>::digits - 1;
  static constexpr int kBias = std::numeric_limits<Real>::max_exponent - 1;
  // A flag and the exponent, with which a cell begins.
  static constexpr uint32_t kLeadBits = kPlanes - kFractionBits;
  // From here on, a decoded value or its error could overflow.
  static constexpr Real kHuge = power_of_two(kBias - 1);
  // A cell with nothing as large as this is coded as zeros: libzfp's scale would overflow.
  static constexpr Real kTiny = power_of_two(kPlanes - 2 - kBias);
};

// Where the points of one cell lie in the block.
struct CellPlaces {
  std::array<std::array<uint32_t, kSide>, 3> offsets{};  // along x, y and z
  std::array<uint32_t, 3> inside{};                      // how many of those lie in the array
  uint32_t count = 0;
  uint32_t outer_stride = 0;

  [[nodiscard]] constexpr uint32_t position(uint32_t point) const {
    return offsets[0][point % kSide] + offsets[1][point / kSide % kSide] +
           offsets[2][point / (kSide * kSide)];
  }

  // Past the block's end, the plane or row before stands in.
  [[nodiscard]] constexpr uint32_t source(uint32_t point) const {
    const uint32_t at = position(point);
    return at < count ? at : at - outer_stride;
  }

  // False for the points that only pad the cell.
  [[nodiscard]] constexpr bool is_real(uint32_t point) const {
    return point % kSide < inside[0] && point / kSide % kSide < inside[1] &&
           point / (kSide * kSide) < inside[2] && position(point) < count;
  }
};

struct Layout {
  uint32_t count = 0;  // of values; the last plane or row may be cut short
  uint32_t dimensions = 1;
  uint32_t fields = 1;                       // interleaved arrays, coded one after the other
  std::array<uint32_t, 3> lengths{1, 1, 1};  // x, which is fastest, y and z

  // The length of the slowest axis follows from the others.
  static constexpr Layout of(uint32_t count, uint32_t dimensions, uint32_t fields, uint32_t x,
                             uint32_t y) {
    Layout layout{count, dimensions, fields, {x, dimensions > 1 ? y : 1, 1}};
    layout.lengths[dimensions - 1] = divide_up(count, layout.outer_stride());
    return layout;
  }

  [[nodiscard]] constexpr uint32_t outer_stride() const {
    return fields * (dimensions > 1 ? lengths[0] : 1) * (dimensions > 2 ? lengths[1] : 1);
  }
  [[nodiscard]] constexpr uint32_t cell_size() const { return 1U << 2 * dimensions; }
  [[nodiscard]] constexpr uint32_t cells_along(uint32_t axis) const {
    return (lengths[axis] + kSide - 1) / kSide;
  }
  [[nodiscard]] constexpr uint32_t cells() const {
    return fields * cells_along(0) * cells_along(1) * cells_along(2);
  }

  // A cell that sticks out of the array repeats its values, in the order that libzfp does.
  template <uint32_t kAxes = 3>
  [[nodiscard]] constexpr CellPlaces places(uint32_t cell) const {
    CellPlaces found{.inside = {1, 1, 1}, .count = count, .outer_stride = outer_stride()};
    uint32_t stride = fields;
    for (uint32_t axis = 0; axis < kAxes; ++axis) {
      const uint32_t first = cell % cells_along(axis) * kSide;
      const uint32_t left = lengths[axis] - first;
      const uint32_t at = first * stride;
      const uint32_t second = left > 1 ? at + stride : at;
      found.offsets[axis] = {at, second, left > 2 ? second + stride : second,
                             left > 3 ? at + 3 * stride : at};
      found.inside[axis] = left;
      cell /= cells_along(axis);
      stride *= lengths[axis];
    }
    for (uint32_t& offset : found.offsets[0]) offset += cell;
    return found;
  }
};

// zfp's fixed-rate stream, in whole words of 64 bits.
constexpr size_t stream_bytes(size_t cells, uint32_t cell_bits) {
  return divide_up(cells * cell_bits, 64) * 8;
}

}  // namespace sluice::zfp
