// Finds the row length of a flat buffer, by one block, as engine/pack/row_search.cpp does.
#pragma once

#include "gpu/pack/sample.h"

namespace sluice::gpu {

inline constexpr u32 kLongestSearch = 8192;
inline constexpr u32 kCandidates = 6;
inline constexpr u32 kNeighbours = 2;
inline constexpr u32 kAround = 2 * kNeighbours + 1;
static_assert(pack::kMinRow == kLanes);

struct RowNotes {
  u64 leaders[kLongestSearch / kLanes];  // the best row of each stretch, below its score
  u64 misfits[kLanes];
  u32 rows[kLanes];
};

template <class Bits>
struct RowSearch {
  using F = Format<Bits>;
  using Real = typename F::Real;
  static constexpr u32 kProbes = pack::kProbes;

  Chunk chunk;
  u32 longest;

  // The part that does not depend on the lag.
  SLUICE_GPU void score(const Special& special, RowNotes& notes) const {
    const u32 own = probe(special);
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

  // Needs a barrier after score().
  SLUICE_GPU u32 choose(u32 lag, RowNotes& notes) const {
    const u32 trials = kAround * least(least(kCandidates, stretches()), 1 + longest / 512);
    SLUICE_ROLLED
    for (u32 trial = warp(); trial < trials; trial += warps()) {
      const u32 row = leader(trial / kAround, notes) - kNeighbours + trial % kAround;
      const u64 total = warp_sum(lane() < kChecks ? misfit(lag, row) : 0);
      if (lane() != 0) continue;
      notes.misfits[trial] = row < pack::kMinRow ? ~u64{0} : total;
      notes.rows[trial] = row;
    }
    sync_block();
    const u64 own = lane() < trials ? notes.misfits[lane()] : ~u64{0};
    return warp_min(own == warp_min(own) ? notes.rows[lane()] : ~0U);
  }

 private:
  static constexpr u32 kChecks = 12;

  SLUICE_GPU u32 count() const { return chunk.elements(sizeof(Bits)); }
  SLUICE_GPU u32 stretches() const { return longest / kLanes - 1; }
  SLUICE_GPU Real value(u32 i) const { return at<Real>(chunk.values, i); }
  SLUICE_GPU static Bits magnitude(Real real) { return as<Bits>(real) & F::kMagnitude; }
  SLUICE_GPU static Real absolute(Real real) { return as<Real>(magnitude(real)); }
  SLUICE_GPU static u32 top_bits(Real real) {
    return static_cast<u32>(magnitude(real) >> (8 * sizeof(Bits) - 32));
  }

  // Where this lane's probe sits: the first of a few places at which the data moves, or the last.
  SLUICE_GPU u32 probe(const Special& special) const {
    constexpr u32 kTries = 4;
    u32 chosen = 0;
    SLUICE_UNROLL
    for (u32 back = 0; back < kTries; ++back) {
      const u32 attempt = lane() % kProbes * kTries + kTries - 1 - back;
      const auto i =
          static_cast<u32>(longest + pack::spread(attempt, kProbes * kTries, count() - longest));
      const Bits bits = at<Bits>(chunk.values, i);
      const bool moves = bits != at<Bits>(chunk.values, i - 1);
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

  // The lane's term of how badly `row` and `lag` together predict.
  SLUICE_GPU u64 misfit(u32 lag, u32 row) const {
    const u32 first = longest + kNeighbours + lag;
    const auto start = static_cast<u32>(first + pack::spread(lane(), kChecks, count() - first - 4));
    Real error = 0;
    Real slope = 0;
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      const u32 i = start + k;
      const Real step = value(i) - value(i - lag);
      error += absolute(step - (value(i - row) - value(i - row - lag)));
      slope += absolute(step);
    }
    return least(magnitude(error + slope * Real{0x1p-8}), F::kInfinity) >> 8;
  }
};

}  // namespace sluice::gpu
