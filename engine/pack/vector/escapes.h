// Escapes that come in runs. Land and sea alternate too often for a branch on each run, so these
// work a vector at a time. Part of a target: see lanes.h.
#pragma once

inline EscapedGroups escaped_groups(const EscapeMask& escapes) {
  uint64_t whole = 0;
  uint64_t none = 0;
  for (size_t group = 0; group < kGroups; group += kVectorBytes) {
    const U16 first = read<U16>(&escapes[group / 4]);
    const U16 second = read<U16>(&escapes[group / 4 + kVectorBytes / 8]);
    whole |= short_bits(first == 0xffff, second == 0xffff) << group;
    none |= short_bits(first == 0, second == 0) << group;
  }
  return {whole, ~(whole | none)};
}

inline void bridge_escapes(const EscapeMask& escapes, uint32_t before, uint32_t* words) {
  std::array<uint32_t, kTile / kBatch> entering;  // the word before each batch
  for (size_t batch = 0; batch < escapes.size(); ++batch) {
    const uint64_t kept = ~escapes[batch];
    entering[batch] = before;
    const uint32_t last = words[batch * kBatch + 63 - __builtin_clzll(kept | 1)];
    before = kept == 0 ? before : last;
  }
  const auto word_before = [&](size_t i) SLUICE_INLINE_LAMBDA {
    const uint64_t kept = ~escapes[i / kBatch] << (63 - i % kBatch) << 1;
    const uint32_t word = words[(i - 1 - __builtin_clzll(kept | 1)) % kTile];
    const uint32_t none = kept == 0 ? UINT32_MAX : 0;
    return U32{} + ((entering[i / kBatch] & none) | (word & ~none));
  };
  auto [whole, mixed] = escaped_groups(escapes);
  const U32 up_to_lane = shift_left(U32{} + 4, lane_numbers<U32>()) - 2;
  // Backwards, so that no load waits for a store before it.
  while (mixed != 0) {
    const size_t group = 63 - __builtin_clzll(mixed);
    mixed ^= uint64_t{1} << group;
    for (size_t k = 1; k <= kGroup / kLanes; ++k) {
      const size_t i = (group + 1) * kGroup - k * kLanes;
      // As a float, a lane's share of the mask has the last kept lane in its exponent.
      const auto kept = static_cast<uint32_t>(~escapes[i / kBatch] >> (i % kBatch) << 1);
      const U32 earlier = (U32{} + kept) & up_to_lane;
      const U32 last = as<U32>(__builtin_convertvector(as<I32>(earlier), F32)) >> 23;
      const U32 carry = word_before(i);
      write(words + i, earlier == 0 ? carry : permute(read<U32>(words + i), last));
    }
  }
  for (; whole != 0; whole &= whole - 1) {
    const size_t first = __builtin_ctzll(whole) * kGroup;
    const U32 carry = word_before(first);
    for (size_t lane = 0; lane < kGroup; lane += kLanes) write(words + first + lane, carry);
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
