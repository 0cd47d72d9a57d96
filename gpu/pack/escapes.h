// A tile's section of escapes, by one warp.
#pragma once

#include "gpu/pack/streams.h"

namespace sluice::gpu {

inline constexpr u32 kWholeGroup = 0xffff;

SLUICE_GPU bool is_mixed(u32 group) { return group != 0 && group != kWholeGroup; }

// The section that a tile needs; the same in all lanes, but for the mask.
struct EscapeSection {
  u32 mask = 0;
  u32 units = 0;
  u32 listed = 0;  // 0 if one value serves all
  u64 value = 0;

  EscapeSection() = default;
  SLUICE_GPU EscapeSection(const Escapes& escapes, u32 width) : mask(escapes.mask) {
    if (ballot(mask != 0) == 0) return;
    value = warp_or(escapes.ones);
    const u32 mixed = u32{is_mixed(mask & kWholeGroup)} + u32{is_mixed(mask >> 16)};
    const u32 sums = warp_sum(count_ones(mask) << 16 | mixed);  // as one, so it needs no guard
    if ((value & warp_or(escapes.zeros)) != 0) listed = sums >> 16;
    units = 8 + (sums & 0xffff) + most(listed, 1U) * width / 2;
  }

  SLUICE_GPU void write(const u8* tile, u32 width, u16* out) const {
    const u32 first = mask & kWholeGroup;
    const u32 second = mask >> 16;
    put_group_bits(group_bits(first == kWholeGroup, second == kWholeGroup), out);
    put_group_bits(group_bits(is_mixed(first), is_mixed(second)), out + 4);
    const u32 mixed = running_sum(u32{is_mixed(first)} + u32{is_mixed(second)});
    u16* own = out + 8 + mixed;
    if (is_mixed(second)) *--own = static_cast<u16>(second);
    if (is_mixed(first)) *--own = static_cast<u16>(first);
    out += 8 + shuffle(mixed, kLanes - 1);
    const u32 each = width / 2;
    if (listed == 0) {
      if (lane() < each) out[lane()] = static_cast<u16>(value >> 16 * lane());
      return;
    }
    SLUICE_ROLLED
    for (u32 runs = ballot(mask != 0); runs != 0; runs &= runs - 1) {
      const u32 run = low_zeros(runs);
      const u32 bits = shuffle(mask, run);
      u16* to = out + count_ones(bits & bits_below(lane())) * each;
      SLUICE_ROLLED
      for (u32 k = 0; k < each && (bits >> lane() & 1) != 0; ++k) {
        to[k] = at<u16>(tile, (run * kLanes + lane()) * each + k);
      }
      out += count_ones(bits) * each;
    }
  }
};

// A section as it was read.
struct EscapedValues {
  const u16* values = nullptr;  // null if the tile has no escapes
  u32 mask = 0;                 // of the lane's own 32 elements
  u32 before = 0;               // values of earlier lanes
  bool listed = false;

  // Takes all that is left of a tile. Returns false if that is malformed.
  SLUICE_GPU bool read(Reader& reader, u32 width) {
    const u16* maps = reader.take(8);
    if (maps == nullptr) return false;
    const u32 whole = maps[lane() / 8] >> lane() % 8 * 2;
    const GroupBits mixed(maps + 4);
    const u16* masks = reader.take(mixed.total);
    if (masks == nullptr) return false;
    mask = mixed.first ? masks[mixed.before] : (whole & 1) * kWholeGroup;
    mask |= (mixed.second ? masks[mixed.before + mixed.first] : (whole >> 1 & 1) * kWholeGroup)
            << 16;
    values = reader.next;
    listed = reader.left != width / 2;
    if (!listed) return true;
    const u32 sum = running_sum(count_ones(mask));
    before = sum - count_ones(mask);
    return reader.left == shuffle(sum, kLanes - 1) * width / 2;
  }

  template <class Bits>
  SLUICE_GPU Bits value(u32 index) const {
    constexpr u32 kEach = sizeof(Bits) / 2;
    Bits bits = 0;
    SLUICE_UNROLL
    for (u32 k = 0; k < kEach; ++k) bits |= Bits{values[index * kEach + k]} << 16 * k;
    return bits;
  }
};

}  // namespace sluice::gpu
