// Passes that only look at values. Part of a target: see lanes.h.
#pragma once

template <class Real>
struct Extremes {
  using Reals = RealsOf<Real>;
  static constexpr Real kInfinity = std::numeric_limits<Real>::infinity();
  Reals least;
  Reals most;

  SLUICE_INLINE Extremes() : least(Reals{} + kInfinity), most(Reals{} - kInfinity) {}

  // Passes over NaN.
  SLUICE_INLINE void take(Reals low, Reals high) {
    least = lesser_real(low, least);
    most = greater_real(high, most);
  }
};

// Which values a search for the extremes passes over, besides NaN.
enum class Care : uint8_t { none, one_value, all_missing };

// Reads four parts side by side, since a CPU fetches several streams faster than one.
template <class Real, Care kCare>
Pair<Real> find_extremes(const SpecialValues<Real> special, BitsOf<Real> one_value,
                         const std::byte* in, size_t count) {
  using Reals = RealsOf<Real>;
  using Bits = BitVectorOf<Real>;
  std::array extremes{Extremes<Real>(), Extremes<Real>(), Extremes<Real>(), Extremes<Real>()};
  const size_t part = count * sizeof(Real) / extremes.size();
#pragma GCC unroll 2
  for (size_t i = 0; i < part; i += kVectorBytes) {
#pragma GCC unroll 4
    for (size_t k = 0; k < extremes.size(); ++k) {
      Bits bits = read<Bits>(in + k * part + i);
      if (kCare == Care::one_value) bits |= as<Bits>(bits == one_value);
      if (kCare == Care::all_missing) {
        auto missing = as<Reals>(bits & ~special.kSign) >= as<Real>(special.too_large);
#pragma GCC unroll 4
        for (const auto fill : special.fills) missing |= bits == fill;
        bits |= as<Bits>(missing);
      }
      extremes[k].take(as<Reals>(bits), as<Reals>(bits));
    }
  }
  for (size_t k = 1; k < extremes.size(); ++k)
    extremes[0].take(extremes[k].least, extremes[k].most);
  Pair<Real> found{extremes[0].least[0], extremes[0].most[0]};
  for (size_t lane = 1; lane < kVectorBytes / sizeof(Real); ++lane) {
    found = {lesser<Real>(extremes[0].least[lane], found.first),
             greater<Real>(extremes[0].most[lane], found.second)};
  }
  return found;
}

// A missing value matters only as an extreme of its stretch. Where one is, more tend to follow, so
// the care that one stretch needed is kept for the others.
template <class Real>
void extend_range(const SpecialValues<Real>& special, const std::byte* in, size_t count,
                  Range& range) {
  static constexpr std::array kByCare{find_extremes<Real, Care::none>,
                                      find_extremes<Real, Care::one_value>,
                                      find_extremes<Real, Care::all_missing>};
  constexpr size_t kStretch = (64 << 10) / sizeof(Real);
  size_t care = 0;
  BitsOf<Real> seen = 0;
  for (size_t first = 0; first < count;) {
    const size_t length = std::min(kStretch, count - first);
    const Pair<Real> found = kByCare[care](special, seen, in + first * sizeof(Real), length);
    const auto low = as<BitsOf<Real>>(found.first);
    const auto high = as<BitsOf<Real>>(found.second);
    const bool any = found.first <= found.second;
    if (any && (special.missing(low) || special.missing(high))) {
      seen = special.missing(low) ? low : high;
      ++care;
      continue;
    }
    range.min = lesser<double>(found.first, range.min);
    range.max = greater<double>(found.second, range.max);
    first += length;
  }
}

template <class Real>
SLUICE_INLINE U32 top_bits_of_difference(Real value, const std::byte* others) {
  const auto first = as<U32>(value - read<RealsOf<Real>>(others));
  if constexpr (sizeof(Real) == 4) {
    return first & 0x7fffffff;
  } else {
    return odd_words({first, as<U32>(value - read<F64>(others + kVectorBytes))}) & 0x7fffffff;
  }
}

template <class Real>
void score_rows(const std::array<const std::byte*, kProbes>& probes, size_t count,
                uint32_t* scores) {
  constexpr unsigned kLowBits = 8 * sizeof(Real) - 32;
  constexpr auto kMost = static_cast<uint32_t>(SpecialValues<Real>::kInfinity >> kLowBits);
  constexpr size_t kTogether = 4;
  std::memset(scores, 0, count * sizeof(uint32_t));
  for (size_t first = 0; first < kProbes; first += kTogether) {
    std::array<Real, kTogether> values{};
    std::array<uint32_t, kTogether> least{};
    std::array<const std::byte*, kTogether> others{};
    for (size_t k = 0; k < kTogether; ++k) {
      values[k] = read<Real>(probes[first + k]);
      least[k] = as<BitsOf<Real>>(values[k] * Real{0x1p-12}) >> kLowBits & 0x7fffffff;
      others[k] = probes[first + k] - count * sizeof(Real);
    }
    for (size_t i = 0; i < count; i += kLanes) {
      U32 sum = read<U32>(scores + i);
      for (size_t k = 0; k < kTogether; ++k) {
        const U32 top = top_bits_of_difference(values[k], others[k] + i * sizeof(Real));
        sum += lesser(greater(top, U32{} + least[k]), U32{} + kMost) >> 4;
      }
      write(scores + i, sum);
    }
  }
}

template <bool kLag, bool kRow>
size_t count_planes_with(const Stream& stream, size_t runs) {
  const Residuals<kLag, kRow> residuals(stream);
  U32 any{};
  size_t total = 0;
  size_t used = 0;
  for (size_t run = 0; run < runs; ++run) {
    U32 zigzags{};
    for (size_t lane = 0; lane < kGroup; lane += kLanes) {
      const I32 residual = residuals.at(run * kSampleRun + kMaxLag + lane);
      any |= as<U32>(residual);
      zigzags |= as<U32>(residual) << 1 ^ as<U32>(residual >> 31);
    }
    const uint64_t all = or_of_lanes(zigzags);
    total += 63 - __builtin_clzll(2 * all + 1);
    used += all == 0 ? 0 : 1;
  }
  return used == 0 ? 0 : total - used * __builtin_ctz(or_of_lanes(any));
}

inline size_t count_planes(const Stream& stream, size_t runs) {
  const auto [lag, row] = stream.predictor;
  if (lag == 0) {
    return (row == 0 ? count_planes_with<false, false> : count_planes_with<false, true>)(stream,
                                                                                         runs);
  }
  return (row == 0 ? count_planes_with<true, false> : count_planes_with<true, true>)(stream, runs);
}
