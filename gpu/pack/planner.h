// Plans chunks as engine/pack/planner.cpp does, but all segments at once. What a search finds
// holds until a later one finds something else, so a segment seldom has to wait for another.
#pragma once

#include "gpu/frames.h"
#include "gpu/pack/full_plan.h"
#include "gpu/pack/row_search.h"

namespace sluice::gpu {

template <class Job>
class SegmentPlanner {
  static constexpr bool kFull = std::is_same_v<Job, FullPlanJob>;
  static constexpr Mappings kMappings = kFull ? Mappings::all : Mappings::common;

  struct Notes {
    RowNotes rows;
    u32 trials[kLanes];
    u32 ticket;
  };

 public:
  SLUICE_GPU explicit SegmentPlanner(const Job& job)
      : job_(job),
        notes_(block_notes<Notes>()),
        notices_(job.work.board->segments),
        index_(draw_ticket(&job.work.board->tickets, blocks(), notes_.ticket)),
        memory_(job.memory) {}

  SLUICE_GPU void run() {
    const u64 base = job_.memory.chunks;
    const u64 segment = segment_of(base) + index_;
    const u64 start = segment_start(segment);
    const auto first = static_cast<u32>(most(start, base) - base);
    const auto end =
        static_cast<u32>(least<u64>(segment_start(segment + 1) - base, job_.chunks.count));
    search(first, start >= base, start == kSecondSearch);
    SLUICE_ROLLED
    for (u32 i = first + warp(); i < end; i += warps()) {
      const Chunk chunk = chunk_at(i);
      ChunkPlan chosen{{}, 0, true};
      if (worth_coding(chunk)) chosen = estimate(mapping_for(chunk, i), chunk).verdict(chunk);
      if (lane() != 0) continue;
      job_.work.board->plans[i] = chosen;
      job_.work.board->frame_ends[i] = 0;
      if (i + 1 == end) hand_on(chosen.plan, end);
    }
  }

 private:
  SLUICE_GPU static bool worth_coding(Chunk chunk) { return chunk.bytes > 16; }

  SLUICE_GPU Chunk chunk_at(u32 i) const {
    return {job_.chunks.values + u64{i} * kChunk, chunk_length(job_.chunks.bytes, i)};
  }

  SLUICE_GPU Plan mapping_for(Chunk chunk, [[maybe_unused]] u32 index) const {
    if constexpr (kFull) {
      return full_mapping(job_, chunk, index);
    } else {
      if (job_.chunks.type == Type::f32) return survey<u32>(job_, chunk);
      if (job_.chunks.type == Type::f64) return survey<u64>(job_, chunk);
      return plan_for(memory_.mapping);
    }
  }

  SLUICE_GPU Estimate estimate(const Plan& plan, Chunk chunk) const {
    if constexpr (kFull) {
      return full_estimate(job_.chunks, plan, chunk, memory_);
    } else {
      return choose_predictor<kMappings>(job_.chunks.special, plan, chunk, memory_.fields,
                                         memory_.row_bytes);
    }
  }

  // Gives each warp some trials, and returns the first of those that expect the fewest bytes.
  template <class Trial>
  SLUICE_GPU u32 best_of(u32 trials, Trial trial) {
    sync_block();
    SLUICE_ROLLED
    for (u32 k = warp(); k < trials; k += warps()) {
      const u32 bytes = trial(k);
      if (lane() == 0) notes_.trials[k] = bytes;
    }
    sync_block();
    return warp_min(lane() < trials ? notes_.trials[lane()] << 5 | lane() : ~0U) % kLanes;
  }

  // Of untyped data.
  SLUICE_GPU Mapping likeliest_mapping(Chunk chunk) {
    constexpr u32 kLags = 8;
    const u32 best = best_of(3 * kLags, [&](u32 k) {
      const Plan plan{static_cast<Mapping>(k / kLags), false, 0, 0, 0, 0};
      return bytes_with_lag<kMappings>(job_.chunks.special, plan, chunk, 1 + k % kLags);
    });
    return static_cast<Mapping>(best / kLags);
  }

  SLUICE_GPU u32 best_lag(const Plan& plan, Chunk chunk) {
    return 1 + best_of(job_.message_bytes < kChunk ? 6 : pack::kMaxLag, [&](u32 k) {
             return bytes_with_lag<kMappings>(job_.chunks.special, plan, chunk, 1 + k);
           });
  }

  SLUICE_GPU u32 longest_row(const Plan& plan, Chunk chunk) const {
    if (job_.message_bytes < kChunk / 2 || plan.mapping == Mapping::ints) return 0;
    const u32 limit = least(chunk.elements(width_in(plan.mapping)) / 4, kLongestSearch);
    const auto longest = static_cast<u32>(least<u64>(job_.message_bytes / 128, limit));
    return longest - longest % pack::kBatch;
  }

  template <class Use>
  SLUICE_GPU void with_row_search(const Plan& plan, Chunk chunk, u32 longest, Use use) const {
    const Type type = job_.chunks.type;
    if constexpr (kFull) {
      if (is_half(type)) return use(RowSearch<u16>{chunk, longest, type}, job_.as_f32);
    }
    const bool narrow = width_in(plan.mapping) == 4;
    const Special& standard = narrow ? job_.standard32 : job_.standard64;
    const Special& special = pack::is_grid(plan.mapping) ? job_.chunks.special : standard;
    if (narrow) return use(RowSearch<u32>{chunk, longest, type}, special);
    use(RowSearch<u64>{chunk, longest, type}, special);
  }

  // Posts what this segment found, or 0, and returns the latest finding up to here.
  SLUICE_GPU u32 latest(u64 SegmentNotices::*notice, u32 found, u32 initial) const {
    if (thread() == 0) post(notices_[index_].*notice, found);
    for (u32 end = index_; found == 0 && end > 0; end -= least(end, kLanes)) {
      const u32 earlier = lane() < end ? low_half(await(notices_[end - 1 - lane()].*notice)) : 0;
      found = shuffle(earlier, low_zeros(ballot(earlier != 0)));
    }
    return found != 0 ? found : initial;
  }

  // Brings memory_ up to this segment. The second search counts only if the chunk before it had no
  // use for a row, but starts before that is known.
  SLUICE_GPU void search(u32 index, bool due, bool second) {
    const Chunk chunk = chunk_at(index);
    due &= worth_coding(chunk);
    Plan plan{};
    u32 lag = 1;
    u32 longest = 0;
    if (due) {
      if (!kFull && job_.chunks.type == Type::bytes) memory_.mapping = likeliest_mapping(chunk);
      plan = mapping_for(chunk, index);
      if (!job_.shape_given) longest = longest_row(plan, chunk);
    }
    const u32 width = width_in(plan.mapping);
    if (longest != 0) {
      with_row_search(plan, chunk, longest, [&](const auto& rows, const Special& special) {
        rows.score(special, notes_.rows);
      });
    }
    if (due && !job_.shape_given) lag = best_lag(plan, chunk);
    if (due && second) {
      const u64 before = index_ == 0 ? summary(job_.memory) : await(notices_[index_ - 1].memory);
      due = (before & 1) == 0;
      if (!due) memory_.mapping = static_cast<Mapping>(before >> 1);
    }
    memory_.fields = latest(&SegmentNotices::fields, due && lag > 1 ? lag : 0, memory_.fields);
    u32 row = 0;
    if (due && longest != 0) {
      with_row_search(plan, chunk, longest, [&](const auto& rows, const Special& special) {
        row = rows.choose(special, memory_.fields, notes_.rows);
      });
    }
    memory_.row_bytes = latest(&SegmentNotices::row_bytes, row * width, memory_.row_bytes);
  }

  SLUICE_GPU static u64 summary(const PlannerMemory& memory) {
    return static_cast<u64>(memory.mapping) << 1 | u64{memory.used_row};
  }

  SLUICE_GPU void hand_on(const Plan& last, u32 end) const {
    PlannerMemory memory = memory_;
    memory.chunks += end;
    memory.used_row = last.row != 0;
    post(notices_[index_].memory, summary(memory));
    if (end == job_.chunks.count) job_.work.outcome->memory = memory;
  }

  const Job& job_;
  Notes& notes_;
  SegmentNotices* notices_;
  u32 index_;
  PlannerMemory memory_;
};

SLUICE_GPU void run(const PlanJob& job) { SegmentPlanner(job).run(); }
SLUICE_GPU void run(const FullPlanJob& job) { SegmentPlanner(job).run(); }

}  // namespace sluice::gpu
