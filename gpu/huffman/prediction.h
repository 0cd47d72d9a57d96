// Lorenzo prediction, and the choice of its axes, as in engine/huffman/axes.cpp.
#pragma once

#include "gpu/huffman/mapped_chunk.h"

namespace sluice::gpu {

// A residual is the sum of 2^count words: one for each subset of the distances, added if the subset
// is even and taken away if it is odd.
struct Lorenzo {
  u64 distances = 0;  // 16 bits each
  u32 count = 0;

  SLUICE_GPU Lorenzo with(u32 distance) const {
    return {distances | u64{distance} << 16 * count, count + 1};
  }
  SLUICE_GPU u32 offset(u32 subset) const {
    u32 sum = 0;
    SLUICE_UNROLL
    for (u32 k = 0; k < huffman::kMaxDistances; ++k) {
      if ((subset >> k & 1) != 0) sum += static_cast<u16>(distances >> 16 * k);
    }
    return sum;
  }
  SLUICE_GPU static u32 sign(u32 subset) { return 1 - 2 * (0x6996U >> subset & 1); }

  SLUICE_GPU u32 residual(const u32* words, u32 i) const {
    u32 sum = 0;
    SLUICE_UNROLL
    for (u32 subset = 0; subset < 1U << huffman::kMaxDistances; ++subset) {
      const bool present = subset >> count == 0 && offset(subset) <= i;
      sum += sign(subset) * (present ? words[i - offset(subset)] : 0);
    }
    return sum;
  }

  // Fills the warp's words with a tile's residuals, and with zeros from `used` on. Returns the bits
  // that are set in any.
  SLUICE_GPU u32 take_differences(const u32* words, u32 tile, u32 used) const {
    constexpr u32 kAtOnce = 16;
    u32 any = 0;
    sync_warp();
    SLUICE_ROLLED
    for (u32 first = lane(); first < kTile; first += kAtOnce * kLanes) {
      u32 sums[kAtOnce] = {};
      SLUICE_ROLLED
      for (u32 subset = 0; subset < 1U << count; ++subset) {
        const auto start = static_cast<int>(tile * kTile + first - offset(subset));
        SLUICE_UNROLL
        for (int j = 0; j < int{kAtOnce}; ++j) {
          const int i = start + j * int{kLanes};
          sums[j] += sign(subset) * (i >= 0 ? words[i] : 0);
        }
      }
      SLUICE_UNROLL
      for (u32 j = 0; j < kAtOnce; ++j) {
        const u32 sum = first + j * kLanes < used ? sums[j] : 0;
        warp_words()[padded(first) + j * padded(kLanes)] = sum;
        any |= sum;
      }
    }
    sync_warp();
    return warp_or(any);
  }
};

// Some runs of a stream's words, from `first` on.
struct RunSample {
  // Stands for the CPU's UINT32_MAX. It orders scores alike, and leaves room for an index beside.
  static constexpr u32 kOutOfReach = 1U << 26;

  const u32* words;
  u32 count, first, runs;

  SLUICE_GPU bool reaches(Lorenzo predictor) const {
    return predictor.offset(~0U) <= least(count, u32{UINT16_MAX});
  }

  // The warp's part of the misfit, if each thread takes every `step`-th word from `own` on.
  SLUICE_GPU u32 misfit_part(Lorenzo predictor, u32 own, u32 step) const {
    constexpr u32 kRun = huffman::kRun;
    const u32 length = least(kRun, count - first);
    u32 total = 0;
    SLUICE_ROLLED
    for (u32 i = own; i < runs * kRun && i % kRun < length; i += step) {
      const auto start = static_cast<u32>(pack::spread(i / kRun, runs, count - first - length));
      const auto residual = as<int32_t>(predictor.residual(words, first + start + i % kRun));
      total += as<u32>(fabsf(static_cast<float>(residual)) + 0.5F) >> 16;
    }
    return warp_sum(total);
  }

  SLUICE_GPU u32 misfit(Lorenzo predictor) const {
    return reaches(predictor) ? misfit_part(predictor, lane(), kLanes) : kOutOfReach;
  }
};

// Lane k has the k-th distance to try, or 0. Lane 0 stands for adding none.
SLUICE_GPU u32 candidate_distance(const GpuHuffman& settings, const HuffmanAxes& axes,
                                  const Plan& hint) {
  if (lane() == 0) return 0;
  if (settings.shape_given) return settings.distances[lane() - 1];
  if (lane() == 1) return 1;
  u32 distance = 0;
  if (lane() == 2) distance = hint.lag > 1 ? hint.lag : axes.lag;
  if (lane() == 3) distance = hint.row != 0 ? hint.row : axes.row;
  if (lane() == 4) distance = axes.third;
  return distance > 1 ? distance : 0;
}

// By the block: adds the difference that helps most, until none helps. Overwrites the warps' words,
// and ends with a barrier.
SLUICE_GPU_CALL Lorenzo choose_lorenzo(const u32* words, u32 count, u32 distance) {
  const u32 runs = least<u32>(most<u32>(count / 512, huffman::kLeastRuns), huffman::kMostRuns);
  const RunSample sample{words, count, 0, runs};
  u32* parts = block_words();
  Lorenzo best;
  u32 lowest = 0;
  SLUICE_ROLLED
  for (u32 order = 0; order < huffman::kMaxDistances && best.count == order; ++order) {
    const bool tried =
        lane() == 0 ? order == 0 : distance != 0 && sample.reaches(best.with(distance));
    u32 part = 0;
    SLUICE_ROLLED
    for (u32 rest = ballot(tried); rest != 0; rest &= rest - 1) {
      const u32 k = low_zeros(rest);
      const Lorenzo longer = best.with(shuffle(distance, k));
      const u32 misfit = sample.misfit_part(k == 0 ? best : longer, thread(), threads());
      if (lane() == k) part = misfit;
    }
    parts[thread()] = part;
    sync_block();
    u32 score = tried ? 0 : lane() == 0 ? lowest : RunSample::kOutOfReach;
    for (u32 i = lane(); i < threads(); i += kLanes) score += parts[i];
    sync_block();
    const u32 winner = warp_min(score * kLanes + lane());
    lowest = winner / kLanes;
    if (winner % kLanes != 0) best = best.with(shuffle(distance, winner));
  }
  return best;
}

// By the block, with a warp for each distance. Overwrites the warps' words, and ends with a
// barrier.
SLUICE_GPU u32 find_third_axis(const u32* words, u32 count, u32 lag, u32 row) {
  constexpr u32 kTrials = 2 * (huffman::kMostMultiples - huffman::kLeastMultiple + 1);
  constexpr u64 kNone = ~u64{0};
  const u32 half = count / 2;
  const Lorenzo flat = Lorenzo{}.with(lag).with(row);
  u64* scores = &place<u64>(block_words());  // each above its distance
  u64* finals = scores + kTrials;
  const auto score = [&](const RunSample& sample, u32 distance, u64 without) {
    const u64 with = sample.misfit(flat.with(distance));
    return (with * (count - distance) + without * distance) << 16 | distance;
  };
  const RunSample rough{words, count, half, huffman::kLeastRuns};
  const u32 without = rough.misfit(flat);
  constexpr u32 kEach = kTrials / 2;
  SLUICE_ROLLED
  for (u32 trial = warp(); trial < kTrials; trial += warps()) {
    const u32 k = huffman::kLeastMultiple + trial % kEach;
    const u32 distance =
        trial < kEach ? huffman::row_multiple(row, k, half) : huffman::row_divisor(row, k, half);
    const u64 found = distance == 0 ? kNone : score(rough, distance, without);
    if (lane() == 0) scores[trial] = found;
  }
  sync_block();
  const RunSample fine{words, count, half, huffman::kMostRuns};
  SLUICE_ROLLED
  for (u32 rank = warp(); rank < huffman::kFinalists; rank += warps()) {
    u64 leader = 0;
    for (u32 round = 0; round <= rank; ++round) {
      u64 next = kNone;
      for (u32 i = lane(); i < kTrials; i += kLanes) {
        if (scores[i] > leader) next = least(next, scores[i]);
      }
      leader = warp_min(next);
    }
    if (leader != kNone) leader = score(fine, static_cast<u16>(leader), fine.misfit(flat));
    if (lane() == 0) finals[rank] = leader;
  }
  sync_block();
  const u64 best = warp_min(lane() < huffman::kFinalists ? finals[lane()] : kNone);
  sync_block();
  return best == kNone ? 0 : static_cast<u16>(best);
}

}  // namespace sluice::gpu
