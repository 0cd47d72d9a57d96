// What a warp learns from samples of a chunk. Every figure equals that of the CPU's planner.
#pragma once

#include "engine/pack/word_sample.h"
#include "gpu/pack/words.h"

namespace sluice::gpu {

struct Chunk {
  const u8* values;
  u32 bytes;

  SLUICE_GPU u32 elements(u32 width) const { return elements_in(bytes, width); }
  SLUICE_GPU u32 runs() const { return static_cast<u32>(pack::sample_runs(bytes)); }

  // Where the run-th sample starts.
  SLUICE_GPU u32 run_start(u32 run, u32 elements) const {
    const u32 last = elements - kLanes;
    return static_cast<u32>(runs() == 8 ? pack::spread(run, 8, last) : pack::spread(run, 16, last));
  }
};
static_assert(pack::kSampleRun == kLanes);

SLUICE_GPU Plan plan_for(Mapping mapping, int exponent = 0, bool exact = false, int digits = 0) {
  return {mapping, exact, 0, 0, 0, static_cast<int16_t>(exponent), static_cast<u8>(digits)};
}

// Chooses among the mappings of f32 or f64 from one value for each lane.
template <class Bits>
class Survey {
 public:
  SLUICE_GPU Survey(const Special& special, Chunk chunk)
      : bits_(spot_of(chunk)),
        spot_(bits_ != 0 && !F::keeps_bits(special, Bits(special.too_large), bits_)),
        spots_(count_ones(ballot(spot_))) {}

  SLUICE_GPU Plan even(int exponent) const {
    if (reaches(exponent, kNarrow)) return plan_for(kNarrow, exponent);
    const Mapping wide = Mapping::wide_grid64;
    return kWidth == 8 && reaches(exponent, wide) ? plan_for(wide, exponent) : lossless();
  }

  SLUICE_GPU Plan tapered(int exponent, int digits) const {
    const auto suits = [&](Mapping grid) {
      return digits <= pack::max_digits(grid) && reaches(exponent, grid);
    };
    const Mapping narrow = kWidth == 4 ? Mapping::tapered32 : Mapping::tapered64;
    const Mapping wide = Mapping::wide_tapered64;
    if (suits(narrow)) return plan_for(narrow, exponent, false, digits);
    return kWidth == 8 && suits(wide) ? plan_for(wide, exponent, false, digits) : lossless();
  }

  SLUICE_GPU Plan lossless() const {
    constexpr int kOffset = 2048;  // makes every exponent positive
    const u64 fraction = bits_ | F::kSmallestNormal;
    const u32 zeros = low_half(fraction) != 0 ? low_zeros(low_half(fraction))
                                              : 32 + low_zeros(high_half(fraction));
    int finest = pack::max_exponent(kWidth);
    if (spot_) finest = least(finest, magnitude() - F::kFraction + static_cast<int>(zeros));
    finest = static_cast<int>(warp_min(static_cast<u32>(finest + kOffset))) - kOffset;
    if (spots_ >= 4 && finest >= pack::min_exponent(kWidth) && reaches(finest - 10, kNarrow)) {
      return plan_for(kNarrow, finest, true);
    }
    return plan_for(pack::bits_for(kWidth));
  }

 private:
  using F = Format<Bits>;
  static constexpr u32 kWidth = sizeof(Bits);
  static constexpr Mapping kNarrow = kWidth == 4 ? Mapping::grid32 : Mapping::grid64;

  SLUICE_GPU static Bits spot_of(Chunk chunk) {
    const u32 count = chunk.elements(kWidth);
    const u32 each = chunk.runs() == 8 ? 4 : 2;
    const u32 index =
        count < kLanes ? lane()
                       : chunk.run_start(lane() / each, count) + lane() % each * (chunk.runs() + 1);
    return index < count ? at<Bits>(chunk.values, index) : 0;
  }

  SLUICE_GPU int magnitude() const {
    return static_cast<int>((bits_ & F::kMagnitude) >> F::kFraction) - F::kBias;
  }

  SLUICE_GPU bool reaches(int exponent, Mapping mapping) const {
    const bool beyond = spot_ && magnitude() >= exponent + pack::grid_bits(mapping);
    return count_ones(ballot(beyond)) <= spots_ / 16;
  }

  Bits bits_;
  bool spot_;
  u32 spots_;
};

template <class Bits>
SLUICE_GPU Plan survey(const PlanJob& job, Chunk chunk) {
  const Survey<Bits> spots(job.chunks.special, chunk);
  return job.lossy ? spots.even(job.exponent) : spots.lossless();
}

// Maps the runs of a sample into the warp's words, after those a row above them if there is a row.
// Returns how many of the chunk's elements are likely to escape.
template <Mappings kMappings = Mappings::all>
SLUICE_GPU_CALL u32 take_sample(const Special& special, Plan plan, Chunk chunk, u32 row,
                                u32 stream) {
  const u32 elements = chunk.elements(width_in(plan.mapping));
  const u32 runs = chunk.runs();
  const u32 count = (row == 0 ? 1 : 2) * runs * kLanes;
  const bool tiny = elements < kLanes;
  u32 start = tiny ? 0 : chunk.run_start(lane() & (runs - 1), elements);
  if (start < row) start = least(start + row, elements - kLanes);
  if (lane() < runs) start -= row;
  Escapes escapes;
  sync_warp();
  with_mapper<kMappings>(special, plan, false, stream, [&](const auto& mapper) {
    if constexpr (kMappings == Mappings::all) {  // one short loop, since there are many mappers
      const auto index = [&](u32 run) {
        const u32 first = shuffle(start, run);
        return tiny ? (run * kLanes + lane()) % elements : first + lane();
      };
      map_runs<2>(mapper, chunk.values, count, index, escapes);
    } else if (tiny) {
      const auto index = [&](u32 run) { return (run * kLanes + lane()) % elements; };
      map_runs<1>(mapper, chunk.values, count, index, escapes);
    } else {
      const auto index = [&](u32 run) { return shuffle(start, run) + lane(); };
      map_runs<8>(mapper, chunk.values, count, index, escapes);
    }
  });
  bridge(escapes.mask, count);
  return warp_sum(count_ones(escapes.mask)) * elements / count;
}

// The planes that the last group of each run would take. Two lanes share a run.
SLUICE_GPU_CALL u32 count_planes(u32 runs, bool sampled_row, u32 lag, bool use_row) {
  const u32 run = lane() / 2 & (runs - 1);
  const u32* above = warp_words() + padded(run * kLanes) + pack::kMaxLag + lane() % 2 * 8;
  const u32* words = above + (sampled_row ? padded(runs * kLanes) : 0);
  u32 any = 0;
  u32 zigzags = 0;
  SLUICE_UNROLL
  for (u32 i = 0; i < 8; ++i) {
    u32 residual = words[i] - (use_row ? above[i] : 0);
    if (lag != 0) residual -= *(words + i - lag) - (use_row ? *(above + i - lag) : 0);
    any |= residual;
    zigzags |= residual << 1 ^ -(residual >> 31);
  }
  zigzags |= shuffle(zigzags, lane() ^ 1);
  const u32 shift = low_zeros(warp_or(any));
  const bool counts = zigzags != 0 && lane() % 2 == 0 && lane() < 2 * runs;
  return warp_sum(counts ? bit_width(zigzags) - shift : 0);
}

SLUICE_GPU u32 expected_bytes(Mapping mapping, Chunk chunk, u32 lag, u32 planes) {
  const u32 elements = chunk.elements(width_in(mapping));
  const u32 overhead = 2 + static_cast<u32>(pack::streams_of(mapping)) * (2 + 4 * lag);
  return (planes * elements >> low_zeros(8 * chunk.runs())) +
         (elements + kTile - 1) / kTile * overhead;
}

// The payload to expect without a row.
template <Mappings kMappings = Mappings::all>
SLUICE_GPU u32 bytes_with_lag(const Special& special, Plan plan, Chunk chunk, u32 lag) {
  u32 planes = 0;
  for (u32 stream = 0; stream < pack::streams_of(plan.mapping); ++stream) {
    take_sample<kMappings>(special, plan, chunk, 0, stream);
    planes += count_planes(chunk.runs(), false, lag, false);
  }
  return expected_bytes(plan.mapping, chunk, lag, planes);
}

struct Estimate {
  Plan plan;
  u32 bytes, escapes;

  SLUICE_GPU ChunkPlan verdict(Chunk chunk) const {
    const bool noise = bytes > chunk.bytes - chunk.bytes / 64;
    return {plan, escapes, noise && !pack::is_grid(plan.mapping)};
  }
};

// Completes a plan with the best of up to six predictors; lane k keeps the score of the k-th.
template <Mappings kMappings = Mappings::all>
SLUICE_GPU Estimate choose_predictor(const Special& special, Plan plan, Chunk chunk, u32 fields,
                                     u32 row_bytes) {
  const u32 width = width_in(plan.mapping);
  u32 row = row_bytes / width;
  if (row < pack::kMinRow || row > pack::kMaxRow || 2 * row > chunk.elements(width)) row = 0;
  const auto lag_of = [&](u32 k) { return k % 3 == 2 ? fields : k % 3; };
  const auto tried = [&](u32 k) { return k < (row == 0 ? 3U : 6U) && (k % 3 != 2 || fields > 1); };
  u32 planes = 0;
  u32 escapes = 0;
  for (u32 stream = 0; stream < pack::streams_of(plan.mapping); ++stream) {
    escapes = take_sample<kMappings>(special, plan, chunk, row, stream);
    SLUICE_ROLLED
    for (u32 k = 0; k < 6; ++k) {
      const u32 count = tried(k) ? count_planes(chunk.runs(), row != 0, lag_of(k), k >= 3) : 0;
      if (lane() == k) planes += count;
    }
  }
  const u32 bytes = expected_bytes(plan.mapping, chunk, lag_of(lane()), planes);
  const u32 best = warp_min(tried(lane()) ? bytes << 3 | lane() : ~0U);
  plan.lag = static_cast<u8>(lag_of(best & 7));
  plan.row = static_cast<u16>((best & 7) >= 3 ? row : 0);
  return {plan, best >> 3, escapes};
}

}  // namespace sluice::gpu
