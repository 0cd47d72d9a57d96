// Prediction from the row above, in place, over the tiles that a block holds: one round.
#pragma once

#include "gpu/pack/words.h"

namespace sluice::gpu {

enum class Direction : u8 { encode, decode };

// A thread walks down kCount columns. `above` keeps the last row for the next round.
template <Direction kDirection, u32 kCount>
SLUICE_GPU void walk_columns(u32 row, u32 first, u32 count, u32* above) {
  using Words = Several<u32, kCount>;
  constexpr u32 kAtOnce = 4;
  u32* words = block_words();
  const u32 phase = first % row;
  SLUICE_ROLLED
  for (u32 column = kCount * thread(); column < least(row, count); column += kCount * threads()) {
    u32* kept = above + (phase + column - (phase + column < row ? 0 : row));
    Words previous = first + column < row ? Words{} : at<Words>(kept);
    const auto step = [&](u32 i, const Words& current) {
      Words result;
      SLUICE_UNROLL
      for (u32 k = 0; k < kCount; ++k) {
        const u32 change = kDirection == Direction::encode ? -previous.item[k] : previous.item[k];
        result.item[k] = current.item[k] + change;
      }
      previous = kDirection == Direction::encode ? current : result;
      place<Words>(words + padded(i)) = result;
    };
    u32 i = column;
    SLUICE_ROLLED
    for (; i + (kAtOnce - 1) * row < count; i += kAtOnce * row) {
      Words loaded[kAtOnce];
      SLUICE_UNROLL
      for (u32 j = 0; j < kAtOnce; ++j) loaded[j] = at<Words>(words + padded(i + j * row));
      SLUICE_UNROLL
      for (u32 j = 0; j < kAtOnce; ++j) step(i + j * row, loaded[j]);
    }
    SLUICE_ROLLED
    for (; i < count; i += row) step(i, Words(at<Words>(words + padded(i))));
    place<Words>(kept) = previous;
  }
}

// The block holds one stream's words from element `first` of a chunk of `elements`.
template <Direction kDirection>
SLUICE_GPU void apply_rows(const Workspace& work, u32 row, u32 stream, u32 first, u32 elements) {
  if (row == 0) {
    sync_warp();
    return;
  }
  const u32 count = least(elements - first, warps() * kTile);
  u32* above = (stream + 1) * row <= work.row_words ? block_words() + warps() * kTileWords
                                                    : work.scratch[block()].long_row;
  sync_block();
  if (row % 4 == 0) {
    walk_columns<kDirection, 4>(row, first, count, above + stream * row);
  } else {
    walk_columns<kDirection, 1>(row, first, count, above + stream * row);
  }
  sync_block();
}

}  // namespace sluice::gpu
