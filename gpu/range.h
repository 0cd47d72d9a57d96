// The range of the values that are not missing. Each block reports its own.
#pragma once

#include "gpu/frames.h"
#include "gpu/pack/words.h"

namespace sluice::gpu {

SLUICE_GPU Range range_of_warp(Range range) {
  for (u32 distance = 1; distance < kLanes; distance *= 2) {
    range.min = least(range.min, as<double>(shuffle(as<u64>(range.min), lane() ^ distance)));
    range.max = most(range.max, as<double>(shuffle(as<u64>(range.max), lane() ^ distance)));
  }
  return range;
}

// Takes every `stride`-th four elements from `first` on.
template <class Element>
SLUICE_GPU Range range_of_thread(const Chunks& chunks, u32 first, u32 stride) {
  using F = Format<RealBits<Element>>;
  using Real = typename F::Real;
  Real low = as<Real>(F::kInfinity);
  Real high = -low;
  const auto add = [&](Element element) {
    const auto bits = real_bits(chunks.type, element);
    if (F::missing(chunks.special, bits)) return;
    low = least(low, as<Real>(bits));
    high = most(high, as<Real>(bits));
  };
  const u64 count = chunks.bytes / sizeof(Element);
  for (u64 i = first; i < count / 4; i += stride) {
    const Four<Element> four = at<Four<Element>>(chunks.values, i);
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) add(four.item[k]);
  }
  if (first < count % 4) add(at<Element>(chunks.values, count - 1 - first));
  return {low, high};
}

// Reports this block's part of the values, which `parts` blocks share. Once in a kernel.
SLUICE_GPU void report_range(const Chunks& chunks, u32 part, u32 parts, Range& found) {
  const u32 first = part * threads() + thread();
  const u32 stride = parts * threads();
  const Range own =
      range_of_warp(chunks.type == Type::f32   ? range_of_thread<u32>(chunks, first, stride)
                    : chunks.type == Type::f64 ? range_of_thread<u64>(chunks, first, stride)
                                               : range_of_thread<u16>(chunks, first, stride));
  Range* ranges = &place<Range>(shared_memory());
  if (lane() == 0) ranges[warp()] = own;
  sync_block();
  if (warp() != 0) return;
  const Range all = range_of_warp(ranges[lane() % warps()]);
  if (lane() == 0) found = all;
}

SLUICE_GPU void run(const RangeJob& job) {
  report_range(job.chunks, block(), blocks(), job.work.outcome->ranges[block()]);
}

SLUICE_GPU void run(const ChunkRangeJob& job) {
  Chunks chunk = job.chunks;
  chunk.values += u64{block()} * kChunk;
  chunk.bytes = chunk_length(chunk.bytes, block());
  report_range(chunk, 0, 1, job.work.board->chunk_ranges[block()]);
}

SLUICE_GPU void run(const SampleJob& job) {
  const u32 units = static_cast<u32>(width_of(job.chunks.type)) / 2;
  for (u32 run = warp(); run < job.count; run += warps()) {
    for (u32 i = lane(); i < kLanes * units; i += kLanes) {
      place<u16>(job.runs, run * kLanes * units + i) =
          at<u16>(job.chunks.values, job.starts[run] * units + i);
    }
  }
  report_range(job.chunks, 0, 1, job.work.outcome->ranges[0]);
}

}  // namespace sluice::gpu
