// A tile's decoded lists to residuals, and its words to elements, by one warp.
#pragma once

#include "gpu/huffman/walker.h"

namespace sluice::gpu::unhuff {

SLUICE_GPU u32 residual_of(u32 zigzag, u32 shift) {
  return (zigzag >> 1 ^ low_bit_spread(zigzag)) << shift;
}

// From device memory to the warp's words.
template <class Change>
SLUICE_GPU void load_tile(const u32* words, Change change) {
  SLUICE_UNROLL
  for (u32 start = 0; start < kTile; start += 4 * kLanes) {
    Quad four = at<Quad>(words + start, lane());
    SLUICE_UNROLL
    for (u32& word : four.item) word = change(word);
    place<Quad>(warp_words() + padded(start + 4 * lane())) = four;
  }
}

SLUICE_GPU void save_tile(u32* words) {
  for (u32 i = 4 * lane(); i < kTile; i += 4 * kLanes) {
    place<Quad>(words + i) = at<Quad>(warp_words() + padded(i));
  }
}

SLUICE_GPU void expand_groups(u64 groups, const u32* numbers, u32 shift) {
  constexpr u32 kGroup = pack::kGroup;
  SLUICE_UNROLL
  for (u32 start = 0; start < kTile; start += 4 * kLanes) {
    const u32 i = start + 4 * lane();
    Quad four{};
    if ((groups >> i / kGroup & 1) != 0) {
      const u64 before = groups & ~(~u64{0} << i / kGroup);
      four = at<Quad>(numbers + listed_in(before) + i % kGroup);
      SLUICE_UNROLL
      for (u32& word : four.item) word = residual_of(word - 1, shift);
    }
    place<Quad>(warp_words() + padded(i)) = four;
  }
}

// `mask` has the places among the lane's own 32 words.
SLUICE_GPU void expand_sparse(u32 mask, const u32* numbers, u32 shift) {
  for (u32 i = 0; i < kLanes; i += 4) place<Quad>(lane_words() + i) = {};
  numbers += running_sum(count_ones(mask)) - count_ones(mask);
  for (; mask != 0; mask &= mask - 1)
    lane_words()[low_zeros(mask)] = residual_of(*numbers++, shift);
}

// Leaves a stream's residuals in the warp's words. Those past the tile's end mean nothing.
SLUICE_GPU void expand(const Layout& layout, const Scratch& scratch, u32 index) {
  const Form form = form_of(layout.heads[index]);
  const u32 shift = layout.heads[index] >> huffman::kShiftPosition & 31;
  const u32* numbers = scratch.words[index];
  if (form == Form::dense) {
    load_tile(numbers, [=](u32 number) { return residual_of(number - 1, shift); });
  } else if (form == Form::sparse) {
    expand_sparse(scratch.masks[0][index][lane()], numbers, shift);
  } else {
    expand_groups(form == Form::groups ? layout.groups[index] : 0, numbers, shift);
  }
}

// A call, or the constants of all mappings would take registers from the rest of the kernel.
SLUICE_GPU_CALL void restore_mapped(Plan plan, const u32* parked, u32 count, u8* tile) {
  restore_tile(plan, parked, {}, count, tile);
}

template <class Real>
SLUICE_GPU void restore_free(Real step, u32 count, u8* tile) {
  constexpr u32 kEach = 16 / sizeof(Real);
  for (u32 i = kEach * lane(); i < count; i += kEach * kLanes) {
    const auto words = at<Several<int32_t, kEach>>(warp_words() + padded(i));
    Several<Real, kEach> values;
    SLUICE_UNROLL
    for (u32 k = 0; k < kEach; ++k) values.item[k] = static_cast<Real>(words.item[k]) * step;
    if (i + kEach <= count) {
      place<Several<Real, kEach>>(tile, i / kEach) = values;
      continue;
    }
    SLUICE_UNROLL
    for (u32 k = 0; k < kEach; ++k) {
      if (i + k < count) place<Real>(tile, i + k) = values.item[k];
    }
  }
}

// Which of the lane's 32 elements lie in a run, given its share of the runs' edges.
SLUICE_GPU u32 runs_between(u32 edges, u32 count) {
  const u32 open = count_ones(ballot(count_ones(edges) % 2 != 0) & bits_below(lane()));
  SLUICE_UNROLL
  for (u32 distance = 1; distance < 32; distance *= 2) edges ^= edges << distance;
  const u32 own = count - least(count, kLanes * lane());
  return (edges ^ low_bit_spread(open)) & (own < kLanes ? bits_below(own) : kAllLanes);
}

// Overwrites a section's elements. Returns false if it has the wrong number of values.
SLUICE_GPU bool apply_section(const List& list, u32 edges, const u8* payload, u32 width, u32 count,
                              u8* tile) {
  const u32 mask = runs_between(edges, count);
  const bool listed = list.values != 1;
  if (listed && warp_sum(count_ones(mask)) != list.values) return false;
  const u8* values = payload + list.first_byte + list.bytes;
  u64 value = unaligned(values, width);
  SLUICE_ROLLED
  for (u32 runs = ballot(mask != 0); runs != 0; runs &= runs - 1) {
    const u32 bits = shuffle(mask, low_zeros(runs));
    const u32 i = low_zeros(runs) * kLanes + lane();
    if ((bits >> lane() & 1) != 0) {
      if (listed) value = unaligned(values + count_ones(bits & bits_below(lane())) * width, width);
      if (width == 2) place<u16>(tile, i) = static_cast<u16>(value);
      if (width == 4) place<u32>(tile, i) = low_half(value);
      if (width == 8) place<u64>(tile, i) = value;
    }
    values += count_ones(bits) * width;
  }
  return true;
}

}  // namespace sluice::gpu::unhuff
