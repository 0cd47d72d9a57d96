// How a warp plans a chunk of a 16-bit type, or under `pwrel`, as engine/pack/planner.cpp does.
#pragma once

#include "gpu/pack/sample.h"

namespace sluice::gpu {

SLUICE_GPU_CALL Plan lossless_mapping(const Chunks& chunks, Chunk chunk) {
  if (is_half(chunks.type)) return plan_for(Mapping::bits16);
  return chunks.type == Type::f32 ? Survey<u32>(chunks.special, chunk).lossless()
                                  : Survey<u64>(chunks.special, chunk).lossless();
}

// `index` counts the chunk among those of the job.
SLUICE_GPU_CALL Plan full_mapping(const FullPlanJob& job, Chunk chunk, u32 index) {
  const Type type = job.chunks.type;
  if (!job.lossy) return lossless_mapping(job.chunks, chunk);
  if (job.digits < 0) return plan_for(pack::grid_for(type, false), job.exponent);
  const Range range = job.work.board->chunk_ranges[index];
  const int exponent =
      least(job.exponent, pack::top_step(range.min, range.max, job.digits, width_of(type)));
  const Special& special = job.chunks.special;
  if (type == Type::f32) return Survey<u32>(special, chunk).tapered(exponent, job.digits);
  if (type == Type::f64) return Survey<u64>(special, chunk).tapered(exponent, job.digits);
  const Mapping grid = pack::grid_for(type, true);
  if (job.digits > pack::max_digits(grid)) return plan_for(Mapping::bits16);
  return plan_for(grid, exponent, false, job.digits);
}

// These grids can be finer than the values, so the lossless plan is tried too.
SLUICE_GPU Estimate full_estimate(const Chunks& chunks, Plan plan, Chunk chunk,
                                  const PlannerMemory& memory) {
  const auto cost = [&](const Estimate& each) {
    return each.bytes + (is_half(chunks.type) ? 2 * each.escapes : 0);
  };
  Estimate best{{}, ~0U, 0};
  SLUICE_ROLLED
  for (;; plan = lossless_mapping(chunks, chunk)) {
    const Estimate next =
        choose_predictor(chunks.special, plan, chunk, memory.fields, memory.row_bytes);
    if (cost(next) <= cost(best)) best = next;
    if (is_common(plan.mapping) || plan.mapping == Mapping::bits16) return best;
  }
}

}  // namespace sluice::gpu
