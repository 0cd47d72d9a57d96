// Undoes prediction with a running sum along each distance, by the whole block. Seen as rows of
// that length, the words are summed down each column.
#pragma once

#include "gpu/huffman/decode_jobs.h"
#include "gpu/pack/words.h"

namespace sluice::gpu::unhuff {

// Over one of a chunk's `streams`, in device memory. `words` is its first tile.
SLUICE_GPU void sum_far(u32 distance, u32* words, u32 streams, u32 count) {
  constexpr u32 kAtOnce = 4;
  const auto word = [=](u32 i) -> u32& { return words[i / kTile * streams * kTile + i % kTile]; };
  for (u32 column = thread(); column < distance; column += threads()) {
    u32 sum = 0;
    for (u32 i = column; i < count; i += kAtOnce * distance) {
      u32 held[kAtOnce];
      SLUICE_UNROLL
      for (u32 k = 0; k < kAtOnce; ++k) {
        held[k] = i + k * distance < count ? word(i + k * distance) : 0;
      }
      SLUICE_UNROLL
      for (u32 k = 0; k < kAtOnce; ++k) {
        if (i + k * distance < count) word(i + k * distance) = sum += held[k];
      }
    }
  }
}

SLUICE_GPU u32 sum_down(u32 sum, u32 first, u32 end, u32 distance) {
  u32* const words = block_words();
  for (u32 i = first; i < end; i += distance) words[padded(i)] = sum += words[padded(i)];
  return sum;
}

// The sum over this thread and those a multiple of `stride` below it.
SLUICE_GPU u32 sum_over_threads(u32 value, u32 stride, Layout& layout) {
  // The two arrays take turns, so that one barrier a step is enough.
  for (u32 turn = 0; stride < threads(); stride *= 2, turn ^= 1) {
    layout.sums[turn][thread()] = value;
    sync_block();
    if (thread() >= stride) value += layout.sums[turn][thread() - stride];
  }
  return value;
}

// Over the `count` words in shared memory, which start at word `base` of their stream. `carries`
// hands each column's sum from one round to the next. Needs a barrier before and after.
SLUICE_GPU void sum_near(u32 distance, u32 base, u32 count, u32* carries, Layout& layout) {
  const u32 turned = base % distance;
  const auto carry = [=](u32 column) -> u32& {
    return carries[column + turned - (column + turned < distance ? 0 : distance)];
  };
  const u32 pieces = threads() / distance;  // of each column
  if (pieces < 2) {
    for (u32 column = thread(); column < distance; column += threads()) {
      carry(column) = sum_down(base == 0 ? 0 : carry(column), column, count, distance);
    }
    return;
  }
  const u32 piece = thread() / distance;
  const u32 column = thread() % distance;
  // An odd number of rows spreads the threads over the banks.
  const u32 span = ((count + pieces * distance - 1) / (pieces * distance) | 1) * distance;
  const u32 first = piece * span + column;
  const u32 end = least(count, (piece + 1) * span);
  const u32 carried = piece == 0 && base != 0 ? carry(column) : 0;
  u32 own = 0;
  for (u32 i = first; i < end; i += distance) own += block_words()[padded(i)];
  const u32 total = sum_over_threads(carried + own, distance, layout);
  sum_down(total - own, first, end, distance);
  if (piece == pieces - 1) carry(column) = total;
}

}  // namespace sluice::gpu::unhuff
