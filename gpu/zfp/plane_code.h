// The code of one plane. Coefficients up to the last that has shown a one are "open", and give
// their bits as they are. For the others, a flag says whether another one follows, and zeros then
// count the way to it.
#pragma once

#include "gpu/warp.h"

namespace sluice::gpu::fixed_rate {

SLUICE_GPU u32 width_of_plane(u32 plane) { return bit_width(plane); }
SLUICE_GPU u32 width_of_plane(u64 plane) {
  return high_half(plane) != 0 ? 32 + bit_width(high_half(plane)) : bit_width(low_half(plane));
}

// For a count of up to 32.
SLUICE_GPU u32 lowest_bits(u32 word, u32 count) { return word & ~low_half(~u64{0} << count); }

// Writes to one thread's row of words.
class RowWriter {
 public:
  SLUICE_GPU explicit RowWriter(u32* row) : row_(row) {}

  [[nodiscard]] SLUICE_GPU u32 length() const { return length_; }

  // At most 32 bits, with no ones above them.
  SLUICE_GPU void add(u32 bits, u32 count) {
    const u64 both = u64{bits} << length_ % 32 | held_;
    row_[length_ / 32] = low_half(both);
    held_ = length_ % 32 + count >= 32 ? high_half(both) : low_half(both);
    length_ += count;
  }

  // Fills up with zeros to the word that holds bit `end`.
  SLUICE_GPU void finish(u32 end) {
    row_[length_ / 32] = held_;
    for (u32 i = length_ / 32 + 1; i <= end / 32; ++i) row_[i] = 0;
  }

 private:
  u32* row_;
  u32 held_ = 0;
  u32 length_ = 0;
};

// Writes each one of 16 bits twice: once to end its run of zeros, and once as the next flag.
SLUICE_GPU u32 ones_doubled(u32 bits) {
  u32 code = 0;
  while (bits != 0) {
    const u32 lowest = bits & -bits;
    code += 3 * lowest;
    bits = 2 * (bits - lowest);
  }
  return code;
}

// Returns how many coefficients are open afterwards.
template <u32 kSize, class Plane>
SLUICE_GPU u32 write_plane(Plane plane, u32 open, RowWriter& writer) {
  const u32 now_open = most(open, width_of_plane(plane));
  Plane rest = now_open > open ? plane >> open : 0;
  // The first flag goes with the open bits.
  Plane first = plane ^ (rest << open % kSize);
  first |= Plane{rest != 0} << open % kSize;
  const u32 count = least(open + 1, kSize);
  writer.add(static_cast<u32>(first), least(count, 32U));
  if constexpr (kSize == 64) {
    if (count > 32) writer.add(high_half(first), count - 32);
  }
  while (rest != 0) {
    const u32 piece = static_cast<u32>(rest) & 0xffff;
    rest >>= 16;
    const u32 code = ones_doubled(piece);
    // The last flag is a zero. The last coefficient of all needs neither its one nor a flag.
    const u32 ones = rest != 0 ? 16 + count_ones(piece) : bit_width(code) - 1;
    const bool full = rest == 0 && now_open == kSize;
    const u32 length = rest != 0 ? ones : full ? ones - 1 : ones + 1;
    writer.add(lowest_bits(code, least(ones, length)), length);
  }
  return now_open;
}

// Reads one thread's row of words, and may look at two past its end.
struct RowReader {
  const u32* row;
  u32 next;
  u32 end;

  [[nodiscard]] SLUICE_GPU bool has_more() const { return next < end; }

  [[nodiscard]] SLUICE_GPU u32 peek(u32 ahead = 0) const {
    const u32 word = (next + ahead) / 32;
    return low_half(joined(row[word], row[word + 1]) >> (next + ahead) % 32);
  }

  // Where the bits end within a run of zeros, libzfp takes the next coefficient for the one.
  template <u32 kSize, class Plane>
  SLUICE_GPU Plane take_plane(u32& open) {
    const u32 count = least(open, end - next);
    Plane plane = lowest_bits(peek(), least(count, 32U));
    if constexpr (kSize == 64) {
      if (count > 32) plane |= u64{lowest_bits(peek(32), count - 32)} << 32;
    }
    next += count;
    while (open < kSize && has_more()) {
      const u32 bits = peek();
      ++next;
      if (bits % 2 == 0) break;
      const u32 longest = least(kSize - 1 - open, end - next);
      u32 zeros = low_zeros(bits / 2);
      if (kSize == 64 && bits == 1) zeros = 31 + low_zeros(peek(31));
      next += least(zeros + 1, longest);
      open += least(zeros, longest);
      plane |= Plane{1} << open++;
    }
    return plane;
  }
};

}  // namespace sluice::gpu::fixed_rate
