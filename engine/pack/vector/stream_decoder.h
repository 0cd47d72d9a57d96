// A stream to a tile's words. Part of a target: see lanes.h.
#pragma once

// Sources of residuals: one slice of signed bytes, or whole words.
struct NarrowResiduals {
  const uint8_t* slice;

  [[nodiscard]] SLUICE_INLINE U32 at(size_t i) const { return as<U32>(widen_signed(slice + i)); }
};

struct WideResiduals {
  const uint32_t* words;

  [[nodiscard]] SLUICE_INLINE U32 at(size_t i) const { return read<U32>(words + i); }
};

inline void merge_slices(const std::array<const uint8_t*, kSlices> slices, unsigned shift,
                         uint32_t* residuals) {
  for (size_t i = 0; i < kTile; i += kVectorBytes) {
    std::array<U8, kSlices> bytes;
    for (size_t k = 0; k < kSlices; ++k) bytes[k] = as<U8>(deal_quarters(read<U32>(slices[k] + i)));
    const Pair<U8> even = zip_groups(bytes[0], bytes[2]);
    const Pair<U8> odd = zip_groups(bytes[1], bytes[3]);
    const Pair<U8> low = zip_groups(even.first, odd.first);
    const Pair<U8> high = zip_groups(even.second, odd.second);
    bytes = {low.first, low.second, high.first, high.second};
    for (size_t k = 0; k < kSlices; ++k) {
      const U32 zigzag = as<U32>(bytes[k]);
      write(residuals + i + k * kLanes, shift_left(zigzag >> 1 ^ -(zigzag & 1), U32{} + shift));
    }
  }
}

// Running sums at each lag. `seeds` points past the seeds, which follow zeros.
struct NoSum {
  SLUICE_INLINE static U32 next(U32 residuals) { return residuals; }
};

// For a lag up to the number of lanes, in so many doubling steps.
template <size_t kSteps>
struct ShortLagSum {
  std::array<U32, kSteps> sources;
  std::array<U32, kSteps> masks;
  U32 last_of_field;
  U32 previous;

  ShortLagSum(const uint32_t* seeds, uint32_t lag)
      : sources(), masks(), last_of_field(), previous(read<U32>(seeds - kLanes)) {
    const auto lanes = lane_numbers<U32>();
    for (size_t step = 0; step < kSteps; ++step) {
      sources[step] = (lanes - (lag << step)) % kLanes;
      masks[step] = as<U32>(lanes >= lag << step);
    }
    // lanes % lag, which has no vector instruction
    const U32 field = lanes - (lanes * (256 / lag + 1) >> 8) * lag;
    last_of_field = field + static_cast<uint32_t>(kLanes - lag);
  }

  SLUICE_INLINE U32 next(U32 sums) {
    for (size_t step = 0; step < kSteps; ++step) sums += permute(sums, sources[step]) & masks[step];
    return previous = sums + permute(previous, last_of_field);
  }
};

struct LongLagSum {
  uint32_t* sums;  // continues the seeds
  size_t lag;

  SLUICE_INLINE U32 next(U32 residuals) {
    const U32 result = residuals + read<U32>(sums - lag);
    write(sums, result);
    sums += kLanes;
    return result;
  }
};

template <bool kRow, class Source, class Sum>
void integrate_with(const Stream& stream, const Source source, Sum sum) {
  const Prefetcher prefetcher(stream);
  uint32_t* const words = stream.words;
  const uint32_t* const above = words - stream.predictor.row;
#pragma GCC unroll 2
  for (size_t group = 0; group < kTile; group += kGroup) {
    prefetcher.reach(group, kGroup);
    for (size_t lane = 0; lane < kGroup; lane += kLanes) {
      const size_t i = group + lane;
      const U32 rises = sum.next(source.at(i));
      write(words + i, kRow ? rises + read<U32>(above + i) : rises);
    }
  }
}

template <bool kRow, class Source>
void integrate_by_lag(const Stream& stream, const Source& source, uint32_t* seeds) {
  const auto lag = static_cast<uint32_t>(stream.predictor.lag);
  if (lag == 0) {
    integrate_with<kRow>(stream, source, NoSum{});
  } else if (lag == 1) {
    integrate_with<kRow>(stream, source, RunningSum(seeds[-1]));
  } else if (4 * lag < kLanes) {
    integrate_with<kRow>(stream, source, ShortLagSum<3>(seeds, lag));
  } else if (lag <= kLanes) {
    integrate_with<kRow>(stream, source, ShortLagSum<2>(seeds, lag));
  } else {
    integrate_with<kRow>(stream, source, LongLagSum{seeds, lag});
  }
}

template <class Source>
void integrate(const Stream& stream, const Source& source, uint32_t* seeds) {
  if (stream.predictor.row == 0) {
    integrate_by_lag<false>(stream, source, seeds);
  } else {
    integrate_by_lag<true>(stream, source, seeds);
  }
}

alignas(64) inline constexpr std::array<uint8_t, kTile> kZeroSlice{};

inline const std::byte* decode_wide(const Stream& stream, unsigned header, const std::byte* in,
                                    const std::byte* end, uint32_t* seeds) {
  alignas(64) Slices decoded;
  std::array<const uint8_t*, kSlices> slices{};
  for (size_t k = 0; k < kSlices; ++k) {
    const auto form = static_cast<SliceForm>(header >> (2 * k) & 3);
    if (form == SliceForm::zero) {
      slices[k] = kZeroSlice.data();
    } else if (form == SliceForm::raw) {
      slices[k] = reinterpret_cast<const uint8_t*>(in);
      in = static_cast<size_t>(end - in) < kTile ? nullptr : in + kTile;
    } else {
      slices[k] = decoded[k].data();
      in = decode_slice<false>(form, in, end, decoded[k].data());
    }
    if (in == nullptr) return nullptr;
  }
  merge_slices(slices, header >> kShiftPosition & 31, stream.words);
  integrate(stream, WideResiduals{stream.words}, seeds);
  return in;
}

inline const std::byte* decode_stream(const Stream& stream, const std::byte* in,
                                      const std::byte* end) {
  const unsigned header = read<uint16_t>(in);
  const size_t lag = stream.predictor.lag;
  const size_t seed_count = (header & kSeedsFlag) == 0 ? 0 : lag;
  const size_t head_bytes = sizeof(uint16_t) + seed_count * sizeof(uint32_t);
  if (header >= 2 * kSeedsFlag || static_cast<size_t>(end - in) < head_bytes) return nullptr;
  alignas(64) std::array<uint32_t, kMaxLag + kTile> sums;
  uint32_t* seeds = sums.data() + kMaxLag;
  std::memset(sums.data(), 0, kMaxLag * sizeof(uint32_t));
  for (size_t i = 0; i < seed_count; ++i) {
    *(seeds - lag + i) = read<uint32_t>(in + sizeof(uint16_t) + i * sizeof(uint32_t));
  }
  in += head_bytes;

  const unsigned layout = header & ~kSeedsFlag;
  if (layout >= static_cast<unsigned>(SliceForm::raw)) {
    return decode_wide(stream, header, in, end, seeds);
  }
  alignas(64) std::array<uint8_t, kTile> slice;
  if (layout != 0) in = decode_slice<true>(static_cast<SliceForm>(layout), in, end, slice.data());
  if (in == nullptr) return nullptr;
  integrate(stream, NarrowResiduals{layout == 0 ? kZeroSlice.data() : slice.data()}, seeds);
  return in;
}
