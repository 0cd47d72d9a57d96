// What the multilevel kernels share.
#pragma once

#include "gpu/multilevel/jobs.h"
#include "gpu/warp.h"

namespace sluice::gpu::ml {

template <class Part>
SLUICE_GPU const Part& part_of(const Batch<Part>& job) {
  return job.parts[block() / job.teams_each];
}

// These count within a part.
template <class Part>
SLUICE_GPU u32 team_in(const Batch<Part>& job) {
  return block() % job.teams_each;
}
template <class Part>
SLUICE_GPU u32 thread_in(const Batch<Part>& job) {
  return team_in(job) * threads() + thread();
}
template <class Part>
SLUICE_GPU u32 warp_in(const Batch<Part>& job) {
  return team_in(job) * warps() + warp();
}

// Numbers in a payload have any alignment.
SLUICE_GPU u64 load_bytes(const u8* from, u32 bytes) {
  u64 value = 0;
  for (u32 i = 0; i < bytes; ++i) value |= u64{from[i]} << 8 * i;
  return value;
}
SLUICE_GPU void store_bytes(u8* to, u32 bytes, u64 value) {
  for (u32 i = 0; i < bytes; ++i) to[i] = static_cast<u8>(value >> 8 * i);
}

// Values are aligned, and 4 or 8 bytes wide.
SLUICE_GPU u64 load_value(const u8* values, u32 width, u32 index) {
  return width == 4 ? at<u32>(values, index) : at<u64>(values, index);
}
SLUICE_GPU void store_value(u8* values, u32 width, u32 index, u64 bits) {
  if (width == 4) place<u32>(values, index) = low_half(bits);
  if (width == 8) place<u64>(values, index) = bits;
}

// Once for a position, so that adding sets its bit.
SLUICE_GPU void note_patch(const PatchMap& map, u32 position) {
  add_at_once(&map.bits[position / 32], 1U << position % 32);
  add_at_once(&map.tally->patches[position / kStretch], 1);
}

}  // namespace sluice::gpu::ml
