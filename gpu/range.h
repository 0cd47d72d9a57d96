// The range of the values that are not missing. Each block reports its own.
#pragma once

#include "gpu/pack/words.h"

namespace sluice::gpu {

SLUICE_GPU Range range_of_warp(Range range) {
  for (u32 distance = 1; distance < kLanes; distance *= 2) {
    range.min = least(range.min, as<double>(shuffle(as<u64>(range.min), lane() ^ distance)));
    range.max = most(range.max, as<double>(shuffle(as<u64>(range.max), lane() ^ distance)));
  }
  return range;
}

template <class Bits>
SLUICE_GPU Range range_of_thread(const Chunks& chunks) {
  using F = Format<Bits>;
  using Real = typename F::Real;
  Real low = as<Real>(F::kInfinity);
  Real high = -low;
  const auto add = [&](Bits bits) {
    if (F::missing(chunks.special, bits)) return;
    low = least(low, as<Real>(bits));
    high = most(high, as<Real>(bits));
  };
  const u64 count = chunks.bytes / sizeof(Bits);
  const u32 first = block() * threads() + thread();
  for (u64 i = first; i < count / 4; i += blocks() * threads()) {
    const Four<Bits> four = at<Four<Bits>>(chunks.values, i);
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) add(four.item[k]);
  }
  if (first < count % 4) add(at<Bits>(chunks.values, count - 1 - first));
  return {low, high};
}

SLUICE_GPU void run(const RangeJob& job) {
  Range* ranges = &place<Range>(shared_memory());
  const Range own = range_of_warp(job.chunks.type == Type::f32 ? range_of_thread<u32>(job.chunks)
                                                               : range_of_thread<u64>(job.chunks));
  if (lane() == 0) ranges[warp()] = own;
  sync_block();
  if (warp() != 0) return;
  const Range all = range_of_warp(ranges[lane() % warps()]);
  if (lane() == 0) job.work.outcome->ranges[block()] = all;
}

}  // namespace sluice::gpu
