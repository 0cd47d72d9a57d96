// Finds the row length of a flat buffer, by one block, as engine/pack/row_search.cpp does.
#pragma once

#include "gpu/pack/sample.h"

namespace sluice::gpu {

inline constexpr u32 kLongestSearch = 8192;
inline constexpr u32 kCandidates = 6;
inline constexpr u32 kAround = 16;
static_assert(pack::kMinRow == kLanes && 2 * kAround == kLanes && pack::kProbes % 2 == 0);

struct RowNotes {
  u64 leaders[kLongestSearch / kLanes];  // the best row of each stretch, below its score
  u64 misfits[kLanes];
  u32 rows[kLanes];
};

template <class Element>
struct RowSearch {
  using Bits = RealBits<Element>;
  using F = Format<Bits>;
  using Real = typename F::Real;
  static constexpr u32 kProbes = pack::kProbes;

  Chunk chunk;
  u32 longest;
  Type type;

  // The part that does not depend on the lag.
  SLUICE_GPU void score(const Special& special, RowNotes& notes) const {
    const u32 own = probe(special, longest, count());
    u32 probes[kProbes];
    SLUICE_UNROLL
    for (u32 p = 0; p < kProbes; ++p) probes[p] = shuffle(own, p);
    SLUICE_ROLLED
    for (u32 stretch = warp(); stretch < stretches(); stretch += warps()) {
      const u32 row = longest - stretch * kLanes - lane();
      u32 score = 0;
      SLUICE_UNROLL
      for (u32 p = 0; p < kProbes; ++p) {
        const Real here = value(probes[p]);
        const u32 unlike =
            most(top_bits(here - value(probes[p] - row)), top_bits(here * Real{0x1p-12}));
        score += least(unlike, top_bits(as<Real>(F::kInfinity))) >> 4;
      }
      const u32 best = warp_min((score & ~(kLanes - 1)) | lane());
      if (lane() == best % kLanes) notes.leaders[stretch] = joined(row, best);
    }
  }

  // Needs a barrier after score(). A warp takes a candidate, and each half of it half the probes.
  SLUICE_GPU u32 choose(const Special& special, u32 lag, RowNotes& notes) const {
    const u32 candidates = least(least(kCandidates, stretches()), 1 + longest / 512);
    const u32 run = least(most(longest / 256, 4U), 16U);
    const u32 own = probe(special, longest + kAround / 2 + lag, count() - run);
    SLUICE_ROLLED
    for (u32 rank = warp(); rank < candidates; rank += warps()) {
      const u32 row = leader(rank, notes) + kAround / 2 - lane() % kAround;
      u64 total = 0;
      SLUICE_ROLLED
      for (u32 p = 0; p < kProbes; p += 2) {
        total += misfit(shuffle(own, p + lane() / kAround), run, lag, row);
      }
      total += shuffle(total, lane() ^ kAround);
      if (row < pack::kMinRow) total = ~u64{0};
      const u64 lowest = warp_min(total);
      const u32 best = warp_min(total == lowest ? row : ~0U);
      if (lane() != 0) continue;
      notes.misfits[rank] = lowest;
      notes.rows[rank] = best;
    }
    sync_block();
    const u64 total = lane() < candidates ? notes.misfits[lane()] : ~u64{0};
    return warp_min(total == warp_min(total) ? notes.rows[lane()] : ~0U);
  }

 private:
  SLUICE_GPU u32 count() const { return chunk.elements(sizeof(Element)); }
  SLUICE_GPU u32 stretches() const { return longest / kLanes - 1; }
  SLUICE_GPU Bits bits_at(u32 i) const { return real_bits(type, at<Element>(chunk.values, i)); }
  SLUICE_GPU Real value(u32 i) const { return as<Real>(bits_at(i)); }
  SLUICE_GPU static Bits magnitude(Real real) { return as<Bits>(real) & F::kMagnitude; }
  SLUICE_GPU static Real absolute(Real real) { return as<Real>(magnitude(real)); }
  SLUICE_GPU static u32 top_bits(Real real) {
    return static_cast<u32>(magnitude(real) >> (8 * sizeof(Bits) - 32));
  }

  // Where this lane's probe sits: the first of a few places at which the data moves, or the last.
  SLUICE_GPU u32 probe(const Special& special, u32 first, u32 end) const {
    constexpr u32 kTries = 4;
    u32 chosen = 0;
    SLUICE_UNROLL
    for (u32 back = 0; back < kTries; ++back) {
      const u32 attempt = lane() % kProbes * kTries + kTries - 1 - back;
      const auto i = static_cast<u32>(first + pack::spread(attempt, kProbes * kTries, end - first));
      const Bits bits = bits_at(i);
      const bool moves = bits != bits_at(i - 1);
      if (back == 0 || (moves && !F::missing(special, bits))) chosen = i;
    }
    return chosen;
  }

  SLUICE_GPU u32 leader(u32 rank, const RowNotes& notes) const {
    u64 floor = 0;
    SLUICE_ROLLED
    for (u32 round = 0; round <= rank; ++round) {
      u64 next = ~u64{0};
      for (u32 i = lane(); i < stretches(); i += kLanes) {
        if (notes.leaders[i] > floor) next = least(next, notes.leaders[i]);
      }
      floor = warp_min(next);
    }
    return low_half(floor);
  }

  // How badly `row` and `lag` together predict `run` values from `start` on.
  SLUICE_GPU u64 misfit(u32 start, u32 run, u32 lag, u32 row) const {
    Real error = 0;
    Real slope = 0;
    for (u32 i = start; i < start + run; ++i) {
      const Real step = value(i) - value(i - lag);
      const Real miss = absolute(step - (value(i - row) - value(i - row - lag)));
      const Real cap = 2 * absolute(step);
      error += miss < cap ? miss : cap;
      slope += absolute(step);
    }
    return least(magnitude(error + slope * Real{0x1p-8}), F::kInfinity) >> 8;
  }
};

SLUICE_GPU void run(const RowJob& job) {
  const Chunk chunk{job.chunks.values, static_cast<u32>(job.chunks.bytes)};
  const u32 longest = least(job.longest, kLongestSearch) / pack::kBatch * pack::kBatch;
  const auto find = [&](const auto& search) {
    auto& notes = block_notes<RowNotes>();
    search.score(job.chunks.special, notes);
    sync_block();
    return search.choose(job.chunks.special, job.lag, notes);
  };
  const Type type = job.chunks.type;
  const u32 row = longest == 0        ? 0
                  : type == Type::f32 ? find(RowSearch<u32>{chunk, longest, type})
                  : type == Type::f64 ? find(RowSearch<u64>{chunk, longest, type})
                                      : find(RowSearch<u16>{chunk, longest, type});
  if (thread() == 0) job.work.outcome->row = row;
}

}  // namespace sluice::gpu
