// Escapes that come in runs. Land and sea alternate too often for a branch on each run, so these
// work a vector at a time. Part of a target: see lanes.h.
#pragma once

inline void bridge_escapes(const EscapeMask& escapes, uint32_t before, uint32_t* words) {
  const U32 up_to_lane = shift_left(U32{} + 4, lane_numbers<U32>()) - 2;
  for (size_t batch = 0; batch < kTile; batch += kBatch) {
    const uint64_t kept = ~escapes[batch / kBatch];
    uint32_t* const first = words + batch;
    if (kept == 0) {
      for (size_t i = 0; i < kBatch; i += kLanes) write(first + i, U32{} + before);
      continue;
    }
    const uint32_t start = before;
    U32 carry = U32{} + start;
    before = first[63 - __builtin_clzll(kept)];
    if (kept == UINT64_MAX) continue;
#pragma GCC unroll 16
    for (size_t i = 0; i < kBatch; i += kLanes) {
      // As a float, a lane's share of the mask has the last kept lane in its exponent.
      const U32 earlier = (U32{} + static_cast<uint32_t>(kept >> i << 1)) & up_to_lane;
      const U32 last = as<U32>(__builtin_convertvector(as<I32>(earlier), F32)) >> 23;
      const U32 lanes = earlier == 0 ? carry : permute(read<U32>(first + i), last);
      const uint64_t so_far = kept << (kBatch - kLanes - i);
      if (i + kLanes < kBatch) {
        carry = U32{} + *(so_far == 0 ? &start : first + i + kLanes - 1 - __builtin_clzll(so_far));
      }
      write(first + i, lanes);
    }
  }
}

template <class Real>
void spread_escape(const EscapeMask& escapes, BitsOf<Real> value, std::byte* tile) {
  using Bits = BitVectorOf<Real>;
  constexpr size_t kCount = kVectorBytes / sizeof(Real);
  for (size_t batch = 0; batch < kTile; batch += kBatch) {
    const uint64_t bits = escapes[batch / kBatch];
    if (bits == 0) continue;
#pragma GCC unroll 16
    for (size_t i = 0; i < kBatch; i += kCount) {
      constexpr size_t kWidth = 8 * sizeof(Real);
      const Bits mask = Bits{} + static_cast<BitsOf<Real>>(bits >> (i / kWidth * kWidth));
      const Bits lane = (Bits{} + 1) << (lane_numbers<Bits>() + static_cast<uint32_t>(i % kWidth));
      std::byte* const place = tile + (batch + i) * sizeof(Real);
      write(place, (mask & lane) == 0 ? read<Bits>(place) : Bits{} + value);
    }
  }
}
