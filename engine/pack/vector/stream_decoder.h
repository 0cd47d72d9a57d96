// A stream to a tile's words, which go straight to a sink. Part of a target: see lanes.h.
#pragma once

// Room before and after an array of residuals, since sums read past both ends. Zeros go before.
inline constexpr size_t kMargin = 64;
alignas(64) inline constexpr std::array<uint8_t, kTile + 2 * kMargin> kZeroSlice{};

// Residuals that are one slice of signed bytes.
struct NarrowResiduals {
  static constexpr bool kWide = false;
  const uint8_t* slice;

  [[nodiscard]] SLUICE_INLINE U32 at(size_t i) const { return as<U32>(widen_signed(slice + i)); }
  [[nodiscard]] SLUICE_INLINE Quad next(size_t i) const {
    return {at(i), at(i + kLanes), at(i + 2 * kLanes), at(i + 3 * kLanes)};
  }
};

struct WideResiduals {
  static constexpr bool kWide = true;
  std::array<const uint8_t*, kSlices> slices;
  unsigned shift;

  [[nodiscard]] SLUICE_INLINE Quad next(size_t i) const {
    Quad quad = join_bytes({read<U32>(slices[0] + i), read<U32>(slices[1] + i),
                            read<U32>(slices[2] + i), read<U32>(slices[3] + i)});
    for (U32& zigzag : quad) zigzag = shift_left(zigzag >> 1 ^ -(zigzag & 1), U32{} + shift);
    return quad;
  }
};

struct StoredWords {
  static constexpr bool kWide = true;
  const uint32_t* words;

  [[nodiscard]] SLUICE_INLINE U32 at(size_t i) const { return read<U32>(words + i); }
  [[nodiscard]] SLUICE_INLINE Quad next(size_t i) const {
    return {at(i), at(i + kLanes), at(i + 2 * kLanes), at(i + 3 * kLanes)};
  }
};

// Running sums at a lag of 1.
struct NarrowSums {
  static constexpr bool kWide = false;
  const uint8_t* slice;
  ByteSum sum;

  SLUICE_INLINE Quad next(size_t i) {
    Quad quad;
    for (size_t k = 0; k < quad.size(); ++k) quad[k] = sum.next(slice + i + k * kLanes);
    return quad;
  }
};

struct WideSums {
  static constexpr bool kWide = true;
  WideResiduals residuals;
  RunningSum sum;
  Quad ahead;  // a step ahead, so that its latency is hidden

  SLUICE_INLINE Quad next(size_t i) {
    Quad quad = ahead;
    for (U32& lanes : quad) lanes = sum.next(lanes);
    ahead = residuals.next(i + kVectorBytes);
    return quad;
  }
};

using Seeds = std::array<uint32_t, kMaxLag>;

// Running sums at longer lags, in strides of kTerms lags. A lane thus stays with its field, and
// nothing is permuted; each store overwrites the spare lanes of the one before.
template <size_t kTerms, size_t kVectors, class Residuals>
void sum_in_strides(const Residuals residuals, const Seeds& seeds, size_t lag, uint32_t* sums) {
  std::array<uint32_t, kVectors * kLanes> start{};
  for (size_t term = 0; term < kTerms; ++term) {
    for (size_t field = 0; field < lag; ++field) start[term * lag + field] = seeds[field];
  }
  std::array<U32, kVectors> running;
  for (size_t k = 0; k < kVectors; ++k) running[k] = read<U32>(&start[k * kLanes]);
#pragma GCC unroll 4
  for (size_t i = 0; i < kTile; i += kTerms * lag) {
    for (size_t k = 0; k < kVectors; ++k) {
      U32 rise{};
      // The residuals begin kMargin places in.
      for (size_t term = 0; term < kTerms; ++term) {
        rise += residuals.at(kMargin + i + k * kLanes - term * lag);
      }
      running[k] += rise;
      write(sums + i + k * kLanes, running[k]);
    }
  }
}

template <class Residuals>
void sum_fields(const Residuals residuals, const Seeds& seeds, size_t lag, uint32_t* sums) {
  if (4 * lag <= kLanes) {
    sum_in_strides<4, 1>(residuals, seeds, lag, sums);
  } else if (2 * lag <= kLanes) {
    sum_in_strides<2, 1>(residuals, seeds, lag, sums);
  } else if (lag <= kLanes) {
    sum_in_strides<1, 1>(residuals, seeds, lag, sums);
  } else {
    sum_in_strides<1, kMaxLag / kLanes>(residuals, seeds, lag, sums);
  }
}

// Adds the row above, keeps the words for the row below, and hands them to the sink.
template <bool kRow, class Source, class Sink>
[[gnu::noinline]] void deliver_with(const Stream& stream, const Source& from, const Sink& to) {
  Source source = from;
  const Sink sink = to;
  Prefetch prefetch = stream.elements.part(1, 2, 2);
  Prefetch code = stream.code;
  uint32_t* const words = stream.words;
  const uint32_t* const above = words - stream.predictor.row;
  for (size_t first = 0; first < kTile; first += kVectorBytes) {
    prefetch.advance(kVectorBytes);
    if (Source::kWide) code.advance(kVectorBytes);
    const Quad rises = source.next(first);
#pragma GCC unroll 4
    for (size_t k = 0; k < rises.size(); ++k) {
      const size_t i = first + k * kLanes;
      const U32 lanes = kRow ? rises[k] + read<U32>(above + i) : rises[k];
      if (kRow || Sink::kKeepsWords) write(words + i, lanes);
      sink.put(i, lanes);
    }
  }
}

template <class Source, class Sink>
SLUICE_INLINE void deliver(const Stream& stream, const Source& source, const Sink& sink) {
  if (stream.predictor.row == 0) {
    deliver_with<false>(stream, source, sink);
  } else {
    deliver_with<true>(stream, source, sink);
  }
}

class StreamDecoder {  // NOLINT(*-member-init): parse() fills as much as is read
 public:
  // Returns the end of the stream, or null.
  const std::byte* parse(const Stream& stream, const std::byte* in, const std::byte* end) {
    const unsigned header = read<uint16_t>(in);
    const size_t seed_count = (header & kSeedsFlag) == 0 ? 0 : stream.predictor.lag;
    const size_t head_bytes = sizeof(uint16_t) + seed_count * sizeof(uint32_t);
    if (header >= 2 * kSeedsFlag || static_cast<size_t>(end - in) < head_bytes) return nullptr;
    seeds_ = seed_count == 0 ? Seeds{} : read<Seeds>(in + sizeof(uint16_t));
    in += head_bytes;
    const unsigned layout = header & ~kSeedsFlag;
    narrow_ = layout < static_cast<unsigned>(SliceForm::raw);
    if (!narrow_) return parse_wide(stream, header, in, end);
    wide_.slices[0] = kZeroSlice.data() + kMargin;
    if (layout == 0) return in;
    wide_.slices[0] = slice(0);
    std::memset(bytes_.data(), 0, kMargin);
    return decode_slice<true>(static_cast<SliceForm>(layout), in, end,
                              stream.elements.part(0, 1, 2), slice(0));
  }

  template <class Sink>
  void finish(const Stream& stream, const Sink& sink) {
    const size_t lag = stream.predictor.lag;
    if (lag > 1) {
      deliver(stream, StoredWords{sum_long_lag(lag)}, sink);
    } else if (narrow_ && lag == 1) {
      deliver(stream, NarrowSums{wide_.slices[0], ByteSum(seeds_[0])}, sink);
    } else if (narrow_) {
      deliver(stream, NarrowResiduals{wide_.slices[0]}, sink);
    } else if (lag == 1) {
      deliver(stream, WideSums{wide_, RunningSum(seeds_[0]), wide_.next(0)}, sink);
    } else {
      deliver(stream, wide_, sink);
    }
  }

 private:
  uint8_t* slice(size_t k) { return bytes_.data() + kMargin + k * kTile; }

  const std::byte* parse_wide(const Stream& stream, unsigned header, const std::byte* in,
                              const std::byte* end) {
    wide_.shift = header >> kShiftPosition & 31;
    for (size_t k = 0; k < kSlices && in != nullptr; ++k) {
      const auto form = static_cast<SliceForm>(header >> (2 * k) & 3);
      if (form == SliceForm::zero) {
        wide_.slices[k] = kZeroSlice.data();
      } else if (form == SliceForm::raw) {
        wide_.slices[k] = reinterpret_cast<const uint8_t*>(in);
        in = static_cast<size_t>(end - in) < kTile ? nullptr : in + kTile;
      } else {
        wide_.slices[k] = slice(k);
        in = decode_slice<false>(form, in, end, stream.elements.part(0, 1, 2), slice(k));
      }
    }
    return in;
  }

  const uint32_t* sum_long_lag(size_t lag) {
    if (narrow_) {
      sum_fields(NarrowResiduals{wide_.slices[0] - kMargin}, seeds_, lag, sums_.data());
      return sums_.data();
    }
    alignas(64) std::array<uint32_t, kTile + 2 * kMargin> residuals;
    std::memset(&residuals[kMargin - kMaxLag], 0, kMaxLag * sizeof(uint32_t));
    const WideResiduals wide = wide_;
    for (size_t i = 0; i < kTile; i += kVectorBytes) {
      const Quad quad = wide.next(i);
      for (size_t k = 0; k < quad.size(); ++k) write(&residuals[kMargin + i + k * kLanes], quad[k]);
    }
    sum_fields(StoredWords{residuals.data()}, seeds_, lag, sums_.data());
    return sums_.data();
  }

  alignas(64) std::array<uint8_t, kSlices * kTile + 2 * kMargin> bytes_;
  alignas(64) std::array<uint32_t, kTile + kMargin> sums_;
  Seeds seeds_;
  WideResiduals wide_;
  bool narrow_;  // then the first slice holds signed residuals, and is all there is
};
