// Elements to words and back. Part of a target: see lanes.h.
#pragma once

// The first half of a tile is prefetched while the tile before is packed, and the second half here.
SLUICE_INLINE void prefetch_ahead(const std::byte* elements, size_t width) {
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(elements) + kTile * width / 2;
  for (size_t line = 0; line < kLanes * width; line += 64) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + line));  // NOLINT(*-no-int-to-ptr)
  }
}

// kLanes elements of either type. Doubles are tested as 32-bit halves, at the pace of floats.
template <class Real>
struct Elements;

template <>
struct Elements<float> {
  U32 bits;

  SLUICE_INLINE explicit Elements(const std::byte* in) : bits(read<U32>(in)) {}

  static uint32_t key_of(uint32_t value) { return value; }
  [[nodiscard]] SLUICE_INLINE U32 keys() const { return bits; }
  [[nodiscard]] SLUICE_INLINE I32 equal(uint32_t value) const { return bits == value; }
  [[nodiscard]] SLUICE_INLINE I32 reach(uint32_t magnitude) const {
    return as<I32>(bits & 0x7fffffff) > static_cast<int32_t>(magnitude - 1);
  }
};

template <>
struct Elements<double> {
  Pair<U32> raw;
  U32 low;
  U32 high;

  SLUICE_INLINE explicit Elements(const std::byte* in)
      : raw{read<U32>(in), read<U32>(in + kVectorBytes)},
        low(even_words(raw)),
        high(odd_words(raw)) {}

  // A key is 0 only for +0, and otherwise tells as much of the magnitude as the high half.
  static uint32_t key_of(uint64_t value) {
    return static_cast<uint32_t>(value >> 32) | (static_cast<uint32_t>(value) != 0 ? 1 : 0);
  }
  [[nodiscard]] SLUICE_INLINE U32 keys() const { return high | lesser(low, U32{} + 1); }
  [[nodiscard]] SLUICE_INLINE I32 equal(uint64_t value) const {
    return (high == static_cast<uint32_t>(value >> 32)) & (low == static_cast<uint32_t>(value));
  }
  [[nodiscard]] SLUICE_INLINE I32 reach(uint64_t magnitude) const {
    const I32 borrow = low < static_cast<uint32_t>(magnitude);
    return as<I32>(high & 0x7fffffff) + borrow > static_cast<int32_t>((magnitude >> 32) - 1);
  }
};

// Rounds to the grid and writes the words.
template <class Real, bool kWide, bool kCoarse>
struct Rounder;

template <bool kCoarse>
struct Rounder<float, false, kCoarse> {
  float step;
  float scale;
  uint32_t* out;

  Rounder(int exponent, Words words)
      : step(static_cast<float>(power_of_two(exponent))), scale(1 / step), out(words[0]) {}

  // Returns the lanes that moved.
  SLUICE_INLINE I32 round(const Elements<float>& elements, size_t i) const {
    const F32 values = as<F32>(elements.bits);
    const I32 steps = nearest(values * scale);
    write(out + i, as<U32>(steps) << (kCoarse ? 1 : 0));
    return __builtin_convertvector(steps, F32) * step != values;
  }
};

// Adding this leaves the number of steps in the low bits of the sum.
inline double rounding_offset(int exponent) { return 0x1.8p52 * power_of_two(exponent); }

template <bool kWide, bool kCoarse>
struct Rounder<double, kWide, kCoarse> {
  double offset;
  Words out;

  Rounder(int exponent, Words words) : offset(rounding_offset(exponent)), out(words) {}

  SLUICE_INLINE I32 round(const Elements<double>& elements, size_t i) const {
    const Pair<F64> values{as<F64>(elements.raw.first), as<F64>(elements.raw.second)};
    const Pair<F64> sums{values.first + offset, values.second + offset};
    write(out[0] + i, even_words({as<U32>(sums.first), as<U32>(sums.second)}) << (kCoarse ? 1 : 0));
    if (kWide) write(out[1] + i, odd_words({biased_steps(sums.first), biased_steps(sums.second)}));
    return as<I32>(even_words({as<U32>(sums.first - offset != values.first),
                               as<U32>(sums.second - offset != values.second)}));
  }

  [[nodiscard]] SLUICE_INLINE U32 biased_steps(F64 sums) const {
    const U64 steps = (as<U64>(sums) - as<uint64_t>(offset)) << (kCoarse ? 1 : 0);
    return as<U32>(steps + (uint64_t{1} << 31));
  }
};

// Rounds while it watches for anything that might escape. Returns true if nothing did.
template <class Real, bool kExact, class Round>
bool round_ordinary(const SpecialValues<Real>& special, const Round rounder, const std::byte* in,
                    size_t count) {
  using Special = SpecialValues<Real>;
  const uint32_t first_fill = Elements<Real>::key_of(special.fills[0]);
  const uint32_t second_fill = Elements<Real>::key_of(special.fills[1]);
  U32 largest{};
  U32 least_positive = ~U32{};
  I32 least_negative{};
  U32 off_first_fill = ~U32{};
  U32 off_second_fill = ~U32{};
  U32 any_moved{};
#pragma GCC unroll 4
  for (size_t i = 0; i < count; i += kLanes) {
    prefetch_ahead(in + i * sizeof(Real), sizeof(Real));
    const Elements<Real> elements(in + i * sizeof(Real));
    const I32 moved = rounder.round(elements, i);
    const U32 keys = elements.keys();
    largest = greater(largest, keys + keys);
    least_positive = lesser(least_positive, keys - 1);
    least_negative = lesser(least_negative, as<I32>(keys));
    off_first_fill = lesser(off_first_fill, keys ^ first_fill);
    off_second_fill = lesser(off_second_fill, keys ^ second_fill);
    if (kExact) any_moved |= as<U32>(moved);
  }
  // The other two fill values, which are usually huge, count as a limit on the magnitude.
  const auto limit = std::min(special.too_large, std::min(special.fills[2] & ~Special::kSign,
                                                          special.fills[3] & ~Special::kSign));
  const uint32_t normal = Elements<Real>::key_of(Special::kSmallestNormal);
  I32 suspect = as<I32>(any_moved) | (lesser(off_first_fill, off_second_fill) == 0);
  suspect |= largest >= 2 * (Elements<Real>::key_of(limit) & ~1U);
  suspect |= least_positive < normal - 1;
  suspect |= least_negative < static_cast<int32_t>(0x80000000 | normal);
  return lane_bits(suspect) == 0;
}

template <class Real, bool kExact, class Round>
bool round_and_mark(const SpecialValues<Real> special, const Round rounder, const std::byte* in,
                    size_t count, EscapeMask& escapes) {
  const auto normal = static_cast<int32_t>(Elements<Real>::key_of(special.kSmallestNormal));
  uint64_t any = 0;
  for (size_t i = count / kBatch; i < escapes.size(); ++i) escapes[i] = 0;
  for (size_t batch = 0; batch < count; batch += kBatch) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kBatch; lane += kLanes) {
      prefetch_ahead(in + (batch + lane) * sizeof(Real), sizeof(Real));
      const Elements<Real> elements(in + (batch + lane) * sizeof(Real));
      const I32 moved = rounder.round(elements, batch + lane);
      const U32 keys = elements.keys();
      I32 escape = (as<I32>(keys & 0x7fffffff) < normal) & (keys != 0);
      escape |= elements.reach(special.too_large);
      for (const auto fill : special.fills) escape |= elements.equal(fill);
      bits |= uint64_t{lane_bits(kExact ? escape | moved : escape)} << lane;
    }
    any |= escapes[batch / kBatch] = bits;
  }
  return any != 0;
}

template <class Real, bool kWide, bool kCoarse, bool kExact>
bool quantise_as(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
                 EscapeMask& escapes) {
  const Rounder<Real, kWide, kCoarse> rounder(grid.exponent + grid.coarseness, words);
  if (!grid.expect_escapes && round_ordinary<Real, kExact>(grid.special, rounder, in, count)) {
    return false;
  }
  return round_and_mark<Real, kExact>(grid.special, rounder, in, count, escapes);
}

template <class Real>
bool quantise(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
              EscapeMask& escapes) {
  constexpr bool kDouble = sizeof(Real) == 8;
  const bool coarse = grid.coarseness != 0;
  auto kernel =
      coarse ? quantise_as<Real, false, true, false> : quantise_as<Real, false, false, false>;
  if (grid.wide) {
    kernel =
        coarse ? quantise_as<Real, kDouble, true, false> : quantise_as<Real, kDouble, false, false>;
  }
  if (grid.exact) kernel = quantise_as<Real, false, false, true>;
  return kernel(grid, in, count, words, escapes);
}

SLUICE_INLINE U32 sign_to_bottom(U32 bits) { return bits << 1 | bits >> 31; }
SLUICE_INLINE U32 sign_to_top(U32 word) { return word >> 1 | word << 31; }

inline void split(Mapping mapping, const std::byte* in, size_t count, Words words) {
  if (mapping == Mapping::ints) std::memcpy(words[0], in, count * sizeof(uint32_t));
  for (size_t i = 0; i < count && mapping == Mapping::bits32; i += kLanes) {
    prefetch_ahead(in + i * sizeof(float), sizeof(float));
    write(words[0] + i, sign_to_bottom(read<U32>(in + i * sizeof(float))));
  }
  for (size_t i = 0; i < count && mapping == Mapping::bits64; i += kLanes) {
    prefetch_ahead(in + i * sizeof(double), sizeof(double));
    const Elements<double> elements(in + i * sizeof(double));
    write(words[0] + i, elements.low);
    write(words[1] + i, sign_to_bottom(elements.high));
  }
}

template <Mapping kMapping>
void restore_as(int exponent, Words words, std::byte* out) {
  const double step = power_of_two(exponent);
  const auto narrow_step = static_cast<float>(step);
#pragma GCC unroll 4
  for (size_t i = 0; i < kTile; i += kLanes, out += kLanes * element_bytes(kMapping)) {
    prefetch_ahead(out, element_bytes(kMapping));
    const U32 word = read<U32>(words[0] + i);
    if constexpr (kMapping == Mapping::ints) {
      write(out, word);
    } else if constexpr (kMapping == Mapping::bits32) {
      write(out, sign_to_top(word));
    } else if constexpr (kMapping == Mapping::grid32) {
      write(out, __builtin_convertvector(as<I32>(word), F32) * narrow_step);
    } else if constexpr (kMapping == Mapping::bits64) {
      const Pair<U32> pair = interleave(word, sign_to_top(read<U32>(words[1] + i)));
      write(out, pair.first);
      write(out + kVectorBytes, pair.second);
    } else {
      for (size_t half = 0; half < 2; ++half) {
        F64 steps = to_doubles(words[0] + i + half * kLanes / 2);
        if (streams_of(kMapping) == 2)
          steps += to_doubles(words[1] + i + half * kLanes / 2) * 0x1p32;
        write(out + half * kVectorBytes, steps * step);
      }
    }
  }
}

inline void restore(const Parameters& parameters, Words words, std::byte* out) {
  static constexpr std::array kByMapping{
      restore_as<Mapping::ints>,   restore_as<Mapping::bits32>, restore_as<Mapping::bits64>,
      restore_as<Mapping::grid32>, restore_as<Mapping::grid64>, restore_as<Mapping::wide_grid64>};
  kByMapping[static_cast<size_t>(parameters.mapping)](parameters.exponent, words, out);
}
