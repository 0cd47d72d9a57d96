// Finds the frames in device memory. Going from header to header would take longer than decoding
// them, so each warp looks for something like a header in its own span and follows the chain from
// there. If the chains join up they are the true one; if not, one thread walks it after all.
#pragma once

#include "gpu/frames.h"

namespace sluice::gpu {

// 0 if no frame starts here.
SLUICE_GPU u32 frame_at(const IndexJob& job, u64 start) {
  if (start + kHeaderBytes > job.bytes) return 0;
  const Header header = at<Header>(job.frames + start);
  return sound(header) && header.frame_bytes <= job.bytes - start ? header.frame_bytes : 0;
}

// The first place in [start, end) that may start a frame, or `end`.
SLUICE_GPU u64 first_header(const IndexJob& job, u64 start, u64 end) {
  constexpr u32 kAtOnce = 16;
  for (; start < end; start += 16 * kLanes * kAtOnce) {
    u32 marked = 0;
    SLUICE_UNROLL
    for (u32 j = 0; j < kAtOnce; ++j) {
      const u64 here = start + 16 * (j * kLanes + lane());
      const u32 word = here < end ? at<u32>(job.frames + here) : 0;
      if ((word & 0xffffff) == (kMagic | u32{kVersion} << 16)) marked |= 1U << j;
    }
    u32 found = ~0U;
    for (; marked != 0 && found == ~0U; marked &= marked - 1) {
      const u32 offset = 16 * (low_zeros(marked) * kLanes + lane());
      if (frame_at(job, start + offset) != 0) found = offset;
    }
    found = warp_min(found);
    if (found != ~0U) return start + found;
  }
  return end;
}

SLUICE_GPU void run(const ScanJob& job) {
  const u32 index = block() * warps() + warp();
  if (index >= job.spans) return;
  const u64 places = job.bytes / 16;
  const u64 end = places * (index + 1) / job.spans * 16;
  const u64 first = first_header(job, places * index / job.spans * 16, end);
  if (lane() != 0) return;
  Span span{first, first, 0};
  for (u32 length = 0; span.end < end && (length = frame_at(job, span.end)) != 0; ++span.frames) {
    span.end += length;
  }
  job.work.board->spans[index] = span;
}

SLUICE_GPU void walk_all(const IndexJob& job) {
  u64 start = 0;
  for (u32 i = 0; i < job.count; ++i) {
    job.starts[i] = start;
    start += frame_at(job, start);
  }
  job.starts[job.count] = start;
  if (start != job.bytes) job.work.outcome->refused = 1;
}

// A thread for each span. Chains join up if each starts where the lengths of those before it end.
SLUICE_GPU void run(const IndexJob& job) {
  struct Totals {
    u64 bytes[kMostWarps];
    u32 frames[kMostWarps];
  };
  auto& totals = place<Totals>(shared_memory());
  const Span span = thread() < job.spans ? job.work.board->spans[thread()] : Span{};
  u64 end = span.end - span.first;
  for (u32 distance = 1; distance < kLanes; distance *= 2) {
    const u64 other = shuffle(end, lane() - distance);
    if (lane() >= distance) end += other;
  }
  u32 frames = running_sum(span.frames);
  if (lane() == kLanes - 1) {
    totals.bytes[warp()] = end;
    totals.frames[warp()] = frames;
  }
  sync_block();
  end += warp_sum(lane() < warp() ? totals.bytes[lane()] : 0);
  frames += warp_sum(lane() < warp() ? totals.frames[lane()] : 0);
  const bool last = thread() + 1 == threads();
  const bool broken = span.frames != 0 && span.end != end;
  if (any_in_block(broken || (last && (end != job.bytes || frames != job.count)))) {
    if (thread() == 0) walk_all(job);
    return;
  }
  u64 start = span.first;
  for (u32 i = frames - span.frames; i < frames; ++i) {
    job.starts[i] = start;
    start += at<Header>(job.frames + start).frame_bytes;
  }
  if (last) job.starts[job.count] = job.bytes;
}

}  // namespace sluice::gpu
