// Marks and patches: the values that keep their bits.
#pragma once

#include "gpu/multilevel/batch.h"

namespace sluice::gpu::ml {

// A warp takes a stretch.
SLUICE_GPU void run(const ListPatchesJob& job) {
  const ListPatches& part = part_of(job);
  const u32 stretch = warp_in(job);
  if (stretch >= part.stretches || part.map.tally->patches[stretch] == 0) return;
  u32 listed = 0;
  for (u32 i = lane(); i < stretch; i += kLanes) listed += part.map.tally->patches[i];
  listed = warp_sum(listed);
  u8* values = part.lists + sizeof(u32) * part.count;
  for (u32 word = stretch * kStretch / 32 + lane(); word < (stretch + 1) * kStretch / 32;
       word += kLanes) {
    u32 bits = part.map.bits[word];
    if (ballot(bits != 0) == 0) continue;
    const u32 end = listed + running_sum(count_ones(bits));
    for (u32 i = end - count_ones(bits); bits != 0; bits &= bits - 1, ++i) {
      const u32 position = 32 * word + low_zeros(bits);
      store_bytes(part.lists + sizeof(u32) * i, sizeof(u32), position);
      store_bytes(values + part.width * i, part.width,
                  load_value(part.values, part.width, position));
    }
    listed = shuffle(end, kLanes - 1);
  }
}

SLUICE_GPU void run(const ApplyPatchesJob& job) {
  const ApplyPatches& part = part_of(job);
  const u32 index = thread_in(job);
  if (index >= part.count) return;
  const auto position_of = [&](u32 i) {
    return low_half(load_bytes(part.lists + sizeof(u32) * i, sizeof(u32)));
  };
  const u32 position = position_of(index);
  if (position >= part.value_count || (index > 0 && position <= position_of(index - 1))) {
    *part.damaged = 1;
    return;
  }
  const u8* value = part.lists + sizeof(u32) * part.count + part.width * index;
  store_value(part.values, part.width, position, load_bytes(value, part.width));
}

SLUICE_GPU u32 position_of_code(const PassPlaces* pass, u32 index) {
  while (index < pass->first_code) --pass;
  index -= pass->first_code;
  const u32 row = index / pass->row_length;
  return pass->first_value + row / pass->rows * pass->strides[0] +
         row % pass->rows * pass->strides[1] + index % pass->row_length * pass->strides[2];
}

// After the sweep, since later passes see a mark's prediction.
SLUICE_GPU void run(const ApplyMarksJob& job) {
  const ApplyMarks& part = part_of(job);
  const u32 first = team_in(job) * kMarkCodesEach * threads() + thread();
  u32 marked = 0;
  SLUICE_UNROLL
  for (u32 k = 0; k < kMarkCodesEach; ++k) {
    const u32 index = first + k * threads();
    if (index < part.code_count && part.codes[index] >= format::kFirstMark) marked |= 1U << k;
  }
  for (; marked != 0; marked &= marked - 1) {
    const u32 index = first + low_zeros(marked) * threads();
    const u32 position = position_of_code(part.finest, index);
    const u64 mark = part.marks[part.codes[index] - format::kFirstMark];
    if (position < part.value_count) store_value(part.values, part.width, position, mark);
  }
}

}  // namespace sluice::gpu::ml
