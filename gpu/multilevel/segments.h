// The entropy coder. A warp takes a segment, and each of its threads a lane.
#pragma once

#include "gpu/multilevel/batch.h"

namespace sluice::gpu::ml {

// A lane moves so many codes at a time, which fill a sector of the caches.
inline constexpr u32 kGroup = 8;
inline constexpr u32 kGroupsAhead = 8;
using Codes = Several<int32_t, kGroup>;

SLUICE_GPU Codes* lane_of(const Lanes& lanes, u32 segment) {
  return &place<Codes>(lanes.codes + (segment * kLanes + lane()) * lanes.length);
}

// A group's contexts are the bytes of a u64, and those of a warp lie side by side.
SLUICE_GPU u32 contexts_index(const Lanes& lanes, u32 segment, u32 group) {
  return (segment * (lanes.length / kGroup) + group) * kLanes + lane();
}

// The raw bits of a token go in two parts.
SLUICE_GPU u32 first_part(u32 bits) { return least(bits, format::kRawAtOnce); }

SLUICE_GPU void count_segment(const Count& part, u32 segment, u32* counts) {
  const Codes* codes = lane_of(part.lanes, segment);
  const u32 groups = part.lanes.length / kGroup;
  format::History history;
  Codes next = codes[0];
  for (u32 group = 0; group < groups; ++group) {
    const Codes now = next;
    next = codes[least(group + 1, groups - 1)];
    prefetch(&codes[least(group + kGroupsAhead, groups - 1)]);
    u64 contexts = 0;
    SLUICE_UNROLL
    for (u32 k = 0; k < kGroup; ++k) {
      const u32 context = history.context();
      contexts |= u64{context} << 8 * k;
      add_at_once(&counts[context * format::kSymbols + format::token_of(now.item[k]).symbol], 1);
      history.see(now.item[k]);
    }
    place<u64>(part.contexts, contexts_index(part.lanes, segment, group)) = contexts;
  }
}

SLUICE_GPU void run(const CountJob& job) {
  const Count& part = part_of(job);
  auto* counts = static_cast<u32*>(shared_memory());
  for (u32 i = thread(); i < kTokens; i += threads()) counts[i] = 0;
  sync_block();
  if (warp_in(job) < part.lanes.segments) count_segment(part, warp_in(job), counts);
  sync_block();
  for (u32 i = thread(); i < kTokens; i += threads()) {
    if (counts[i] != 0) add_at_once(&part.tally->tokens[i], counts[i]);
  }
}

struct alignas(8) Divisor {
  u32 range;
  u32 inverse;  // of the frequency, in parts of 2^32
};

// Writes backward.
class SegmentWriter {
 public:
  SLUICE_GPU SegmentWriter(u16* words, u32 room) : words_(words), first_(room) {}

  SLUICE_GPU void put(format::Token token, Divisor divisor) {
    const u32 bits = format::raw_bits_of(token.symbol);
    if (ballot(bits != 0) != 0) {
      const u32 low = first_part(bits);
      if (ballot(bits != low) != 0) put_raw(token.raw >> low, bits - low);
      put_raw(token.raw & bits_below(low), low);
    }
    const u32 frequency = divisor.range >> 16;
    spill(state_ >> (format::kStateBits - format::kProbabilityBits) >= frequency);
    u32 quotient = high_half(u64{state_} * divisor.inverse);  // at most one too small
    if (state_ - quotient * frequency >= frequency) ++quotient;
    state_ += quotient * (format::kCertain - frequency) + (divisor.range & 0xffff);
  }

  // Returns the first word's index.
  SLUICE_GPU u32 finish() {
    first_ -= kStateWords;
    words_[first_ + 2 * lane()] = static_cast<u16>(state_);
    words_[first_ + 2 * lane() + 1] = static_cast<u16>(state_ >> 16);
    return first_;
  }

 private:
  SLUICE_GPU void put_raw(u32 raw, u32 bits) {
    spill(state_ >> (format::kStateBits - bits) != 0);
    state_ = state_ << bits | raw;
  }

  SLUICE_GPU void spill(bool full) {
    const u32 lanes = ballot(full);
    first_ -= count_ones(lanes);
    if (full) words_[first_ + count_ones(lanes & bits_below(lane()))] = static_cast<u16>(state_);
    state_ = full ? state_ >> 16 : state_;
  }

  u16* words_;
  u32 first_;
  u32 state_ = format::kLeastState;
};

SLUICE_GPU void write_segment(const Write& part, u32 segment, const Divisor* divisors) {
  const Codes* codes = lane_of(part.lanes, segment);
  const u32 groups = part.lanes.length / kGroup;
  const auto contexts_of = [&](u32 group) {
    return &at<u64>(part.contexts, contexts_index(part.lanes, segment, group));
  };
  SegmentWriter writer(part.words + size_t{segment} * part.room_each, part.room_each);
  Codes next = codes[groups - 1];
  u64 next_contexts = *contexts_of(groups - 1);
  for (u32 group = groups; group-- > 0;) {
    const Codes now = next;
    const u64 contexts = next_contexts;
    next = codes[group - least(group, 1U)];
    next_contexts = *contexts_of(group - least(group, 1U));
    prefetch(&codes[group - least(group, u32{kGroupsAhead})]);
    SLUICE_UNROLL
    for (u32 done = 0; done < kGroup; ++done) {
      const u32 k = kGroup - 1 - done;
      const format::Token token = format::token_of(now.item[k]);
      const u32 context = static_cast<u8>(contexts >> 8 * k);
      writer.put(token, divisors[context * format::kSymbols + token.symbol]);
    }
  }
  const u32 first = writer.finish();
  if (lane() == 0) part.lengths[segment] = part.room_each - first;
}

SLUICE_GPU void run(const WriteJob& job) {
  const Write& part = part_of(job);
  if (team_in(job) * warps() >= part.lanes.segments) return;
  auto* divisors = static_cast<Divisor*>(shared_memory());
  for (u32 i = thread(); i < kTokens; i += threads()) {
    const u32 range = part.tables->ranges[i];
    divisors[i] = {range, ~0U / most(range >> 16, 1U)};
  }
  sync_block();
  if (warp_in(job) < part.lanes.segments) write_segment(part, warp_in(job), divisors);
}

inline constexpr u32 kBucketSlots = format::kCertain / kBuckets;

SLUICE_GPU u32 end_of(u32 range) { return (range >> 16) + (range & 0xffff); }

// Words come through a ring in shared memory, and are zeros past the segment's end.
class SegmentReader {
 public:
  // The segment has at least its states.
  SLUICE_GPU SegmentReader(const u8* bytes, u32 words, ReadShared& shared)
      : shared_(shared),
        ring_(shared.rings[warp()].data()),
        bytes_(bytes),
        words_(words),
        state_(low_half(load_bytes(bytes + 4 * lane(), 4))),
        began_well_(state_ >= format::kLeastState && state_ >> format::kStateBits == 0) {}

  // Enough for a group.
  SLUICE_GPU void top_up() {
    constexpr u32 kNeeded = 3 * kLanes * kGroup;
    constexpr u32 kAtOnce = kRingWords - kNeeded;
    while (loaded_ - next_ < kNeeded) {
      Several<u32, kAtOnce / kLanes> held{};
      SLUICE_UNROLL
      for (u32 k = 0; k < kAtOnce / kLanes; ++k) {
        const u32 word = loaded_ + k * kLanes + lane();
        if (word < words_) held.item[k] = low_half(load_bytes(bytes_ + 2 * word, 2));
      }
      prefetch(bytes_ + 2 * least(loaded_ + kAtOnce + 16 * lane(), words_ - 1));
      sync_warp();
      SLUICE_UNROLL
      for (u32 k = 0; k < kAtOnce / kLanes; ++k) {
        ring_[(loaded_ + k * kLanes + lane()) % kRingWords] = static_cast<u16>(held.item[k]);
      }
      loaded_ += kAtOnce;
      sync_warp();
    }
  }

  SLUICE_GPU format::Token take(u32 context) {
    format::Token token{take_symbol(context), 0};
    const u32 bits = format::raw_bits_of(token.symbol);
    if (ballot(bits != 0) == 0) return token;
    const u32 low = first_part(bits);
    token.raw = take_raw(low);
    if (ballot(bits != low) != 0) token.raw |= take_raw(bits - low) << low;
    return token;
  }

  [[nodiscard]] SLUICE_GPU bool is_sound() const {
    return began_well_ && next_ == words_ && state_ == format::kLeastState;
  }

 private:
  // A context's last range ends with its slots, and so does the search.
  SLUICE_GPU u32 take_symbol(u32 context) {
    const u32 slot = state_ % format::kCertain;
    const u32* ranges = &shared_.ranges[context * format::kSymbols];
    u32 symbol = shared_.first_symbols[context * kBuckets + slot / kBucketSlots];
    u32 range = ranges[symbol];
    while (slot >= end_of(range)) range = ranges[++symbol];
    state_ = state_ / format::kCertain * (range >> 16) + slot - (range & 0xffff);
    refill();
    return symbol;
  }

  SLUICE_GPU u32 take_raw(u32 bits) {
    const u32 raw = state_ & bits_below(bits);
    state_ >>= bits;
    refill();
    return raw;
  }

  SLUICE_GPU void refill() {
    const bool low = state_ < format::kLeastState;
    const u32 lanes = ballot(low);
    const u32 word = next_ + count_ones(lanes & bits_below(lane()));
    if (low) state_ = state_ << 16 | ring_[word % kRingWords];
    next_ += count_ones(lanes);
  }

  const ReadShared& shared_;
  u16* ring_;
  const u8* bytes_;
  u32 words_;
  u32 next_ = kStateWords;
  u32 loaded_ = kStateWords;
  u32 state_;
  bool began_well_;
};

SLUICE_GPU void read_segment(const Read& part, u32 segment, ReadShared& shared) {
  const u32 start = part.tables->starts[segment];
  SegmentReader reader(part.words + 2 * size_t{start}, part.tables->starts[segment + 1] - start,
                       shared);
  Codes* codes = lane_of(part.lanes, segment);
  format::History history;
  for (u32 group = 0; group < part.lanes.length / kGroup; ++group) {
    reader.top_up();
    Codes made;
    SLUICE_UNROLL
    for (int32_t& code : made.item) {
      code = format::code_of(reader.take(history.context()));
      history.see(code);
    }
    codes[group] = made;
  }
  if (!reader.is_sound()) *part.damaged = 1;
}

SLUICE_GPU u32 symbol_at(const u32* ranges, u32 slot) {
  u32 symbol = 0;
  SLUICE_UNROLL
  for (u32 step = format::kSymbols / 2; step > 0; step /= 2) {
    if (end_of(ranges[symbol + step - 1]) <= slot) symbol += step;
  }
  return symbol;
}

SLUICE_GPU void run(const ReadJob& job) {
  const Read& part = part_of(job);
  if (team_in(job) * warps() >= part.lanes.segments) return;
  auto& shared = place<ReadShared>(shared_memory());
  for (u32 i = thread(); i < kTokens; i += threads()) shared.ranges[i] = part.tables->ranges[i];
  sync_block();
  for (u32 i = thread(); i < shared.first_symbols.size(); i += threads()) {
    const u32* ranges = &shared.ranges[i / kBuckets * format::kSymbols];
    shared.first_symbols[i] = static_cast<u8>(symbol_at(ranges, i % kBuckets * kBucketSlots));
  }
  sync_block();
  if (warp_in(job) < part.lanes.segments) read_segment(part, warp_in(job), shared);
}

}  // namespace sluice::gpu::ml
