// Elements to the words of a tapered grid, and back. Part of a target: see lanes.h.
#pragma once

template <class Vector>
SLUICE_INLINE Vector round_off(Vector sizes, int dropped) {
  const Vector below_half = ((Vector{} + 1) << (dropped - 1)) - 1;
  return (sizes + below_half + (sizes >> dropped & 1)) >> dropped;
}

// These are Rounders that do not tell which lanes moved.
struct FloatTaperer {
  Taper<float> taper;
  float scale;
  uint32_t* out;

  SLUICE_INLINE I32 round(const Elements<float>& elements, size_t i) const {
    const U32 sizes = elements.bits & 0x7fffffff;
    const U32 even = as<U32>(nearest(as<F32>(sizes) * scale)) + taper.offset;
    const U32 numbers = as<F32>(sizes) < taper.knee ? round_off(sizes, taper.dropped) : even;
    write(out + i, numbers << 1 | elements.bits >> 31);
    return I32{};
  }
};

template <bool kWide>
struct DoubleTaperer {
  Taper<double> taper;
  Words out;

  [[nodiscard]] SLUICE_INLINE U32 words_of(U64 bits) const {
    const U64 sizes = bits & ~SpecialValues<double>::kSign;
    const double lift = 0x1p52 * taper.step;  // leaves the steps in the low bits of a sum
    const U64 even = as<U64>(as<F64>(sizes) + lift) + (taper.offset - as<uint64_t>(lift));
    const U64 numbers = as<F64>(sizes) < taper.knee ? round_off(sizes, taper.dropped) : even;
    return as<U32>(numbers << 1 | bits >> 63);
  }

  SLUICE_INLINE I32 round(const Elements<double>& elements, size_t i) const {
    const Pair<U32> words{words_of(as<U64>(elements.raw.first)),
                          words_of(as<U64>(elements.raw.second))};
    write(out[0] + i, even_words(words));
    if (kWide) write(out[1] + i, odd_words(words));
    return I32{};
  }
};

template <class Real>
Escapes quantise_tapered(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
                         EscapeMask& escapes) {
  const Taper<Real> taper(grid.exponent, grid.digits);
  if constexpr (sizeof(Real) == 4) {
    const FloatTaperer rounder{taper, 1 / taper.step, words[0]};
    return quantise_with<false>(grid, rounder, in, count, escapes);
  } else {
    return grid.wide
               ? quantise_with<false>(grid, DoubleTaperer<true>{taper, words}, in, count, escapes)
               : quantise_with<false>(grid, DoubleTaperer<false>{taper, words}, in, count, escapes);
  }
}

SLUICE_INLINE U32 untaper(const Taper<float>& taper, U32 words) {
  const U32 numbers = words >> 1;
  const F32 even = __builtin_convertvector(as<I32>(numbers - taper.offset), F32) * taper.step;
  const I32 below = as<I32>(numbers) < static_cast<int32_t>(taper.knee_number);
  return (below ? numbers << taper.dropped : as<U32>(even)) | words << 31;
}

SLUICE_INLINE U64 untaper(const Taper<double>& taper, U64 words) {
  const U64 numbers = words >> 1;
  const double lift = 0x1p52 * taper.step;
  const F64 even = as<F64>(((numbers - taper.offset) & kStepsMask) | as<uint64_t>(lift)) - lift;
  const auto below = as<I64>(numbers) < static_cast<int64_t>(taper.knee_number);
  return (below ? numbers << taper.dropped : as<U64>(even)) | words << 63;
}

inline void restore_tapered32(const Parameters& parameters, const uint32_t* words, std::byte* out) {
  const Taper<float> taper(parameters.exponent, parameters.digits);
  for (size_t i = 0; i < kTile; i += kLanes) {
    write(out + i * sizeof(float), untaper(taper, read<U32>(words + i)));
  }
}

template <bool kWide>
void restore_tapered64(const Parameters& parameters, const Words words, std::byte* out) {
  const Taper<double> taper(parameters.exponent, parameters.digits);
  for (size_t i = 0; i < kTile; i += kLanes) {
    const U32 high = kWide ? read<U32>(words[1] + i) : U32{};
    const Pair<U32> pair = interleave(read<U32>(words[0] + i), high);
    write(out + i * sizeof(double), untaper(taper, as<U64>(pair.first)));
    write(out + i * sizeof(double) + kVectorBytes, untaper(taper, as<U64>(pair.second)));
  }
}
