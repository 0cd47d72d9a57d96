// Elements to words and back. Part of a target: see lanes.h.
#pragma once

// The mapping's share of the prefetching, for one batch of this one.
template <size_t kWidth>
SLUICE_INLINE void prefetch_ahead(const std::byte* tile, size_t batch) {
  const uintptr_t first =
      Prefetch::coming_tile(tile, kWidth).first + batch * kWidth / kEncoderShares;
  for (size_t line = 0; line < kBatch * kWidth / kEncoderShares; line += 64) {
    prefetch_line(first + line);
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
  [[nodiscard]] SLUICE_INLINE U32 tops() const { return bits; }
  [[nodiscard]] SLUICE_INLINE U32 tops_in_any_order() const { return bits; }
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
  [[nodiscard]] SLUICE_INLINE U32 tops() const { return high; }
  [[nodiscard]] SLUICE_INLINE U32 tops_in_any_order() const { return odd_words_in_any_order(raw); }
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

// The top 32 bits of a value, without the sign: they sort by magnitude.
template <class Bits>
uint32_t size_of(Bits bits) {
  return static_cast<uint32_t>(bits >> (8 * sizeof bits - 32)) << 1;
}

template <class Real>
bool holds_value(const std::byte* in, size_t count, BitsOf<Real> value) {
  using Bits = BitVectorOf<Real>;
  Bits found{};
#pragma GCC unroll 8
  for (size_t i = 0; i < count * sizeof(Real); i += kVectorBytes) {
    found |= as<Bits>(read<Bits>(in + i) == value);
  }
  return top_bits(as<U8>(found)) != 0;
}

template <class Real>
void mark_value(const std::byte* in, size_t count, BitsOf<Real> value, EscapeMask& escapes) {
  escapes = {};
  for (size_t batch = 0; batch < count; batch += kBatch) {
    uint64_t bits = 0;
#pragma GCC unroll 16
    for (size_t lane = 0; lane < kBatch; lane += kLanes) {
      const Elements<Real> elements(in + (batch + lane) * sizeof(Real));
      bits |= uint64_t{lane_bits(elements.equal(value))} << lane;
    }
    escapes[batch / kBatch] = bits;
  }
}

// Subnormals and -0. As signed keys the negative ones are the least of all, and as unsigned keys
// the positive ones, once +0 has wrapped around.
template <class Real>
bool holds_tiny(const std::byte* in, size_t count) {
  const uint32_t normal = Elements<Real>::key_of(SpecialValues<Real>::kSmallestNormal);
  U32 positive = ~U32{};
  I32 negative{};
#pragma GCC unroll 8
  for (size_t i = 0; i < count; i += kLanes) {
    const U32 keys = Elements<Real>(in + i * sizeof(Real)).keys();
    positive = lesser(positive, keys - 1);
    negative = lesser(negative, as<I32>(keys));
  }
  return lane_bits((positive < normal - 1) | (negative < as<int32_t>(0x80000000 | normal))) != 0;
}

// Of a tile's values but for the marked ones, as size_of() gives them.
struct Sizes {
  U32 least;
  U32 largest;
  U32 any_moved;

  [[nodiscard]] SLUICE_INLINE bool surround(uint32_t size) const {
    return lane_bits(largest >= size) != 0 && lane_bits(least <= size) != 0;
  }
};

// Rounds, and watches only the extremes of the magnitudes. With `kMarks` it marks `expected`.
template <class Real, bool kExact, bool kMarks, class Round>
SLUICE_INLINE Sizes round_ordinary(const Round rounder, const std::byte* in, size_t count,
                                   BitsOf<Real> expected, EscapeMask& escapes) {
  Sizes sizes{~U32{}, U32{}, U32{}};
  for (size_t batch = 0; batch < count; batch += kBatch) {
    prefetch_ahead<sizeof(Real)>(in, batch);
    uint64_t bits = 0;
#pragma GCC unroll 16
    for (size_t lane = 0; lane < kBatch; lane += kLanes) {
      const Elements<Real> elements(in + (batch + lane) * sizeof(Real));
      const U32 moved = as<U32>(rounder.round(elements, batch + lane));
      const U32 marked = kMarks ? as<U32>(elements.equal(expected)) : U32{};
      const U32 tops = kMarks ? elements.tops() : elements.tops_in_any_order();
      sizes.largest = greater(sizes.largest, (tops + tops) & ~marked);
      sizes.least = lesser(sizes.least, (tops + tops) | marked);
      if (kExact) sizes.any_moved |= moved & ~marked;
      if (kMarks) bits |= uint64_t{lane_bits(as<I32>(marked))} << lane;
    }
    if (kMarks) escapes[batch / kBatch] = bits;
  }
  return sizes;
}

// Does for a tile whose escapes all have the same bits: with `kMarks` those of the grid's last
// escape, or else those of a fill value. It looks again only for special values that lie between
// the extremes.
template <class Real, bool kExact, bool kMarks, class Round>
std::optional<Escapes> round_simple(const Grid<Real>& grid, const Round rounder,
                                    const std::byte* in, size_t count, EscapeMask& escapes) {
  std::optional<BitsOf<Real>> marked = grid.last_escape;
  if (kMarks) escapes = {};
  const Sizes sizes =
      round_ordinary<Real, kExact, kMarks>(rounder, in, count, marked.value_or(0), escapes);
  const SpecialValues<Real>& special = grid.special;
  const I32 beyond = sizes.largest >= size_of(special.too_large);
  if (lane_bits(as<I32>(sizes.any_moved) | beyond) != 0) return std::nullopt;
  const bool small = lane_bits(sizes.least < size_of(special.kSmallestNormal)) != 0;
  if (small && holds_tiny<Real>(in, count)) return std::nullopt;
  for (const auto fill : special.fills) {
    if (!sizes.surround(size_of(fill)) || fill == marked) continue;
    if (!holds_value<Real>(in, count, fill)) continue;
    if (marked) return std::nullopt;
    mark_value<Real>(in, count, fill, escapes);
    marked = fill;
  }
  return marked && escapes != EscapeMask{} ? Escapes::alike : Escapes::none;
}

template <class Real, bool kExact, class Round>
bool round_and_mark(const SpecialValues<Real> special, const Round rounder, const std::byte* in,
                    size_t count, EscapeMask& escapes) {
  const auto normal = static_cast<int32_t>(Elements<Real>::key_of(special.kSmallestNormal));
  uint64_t any = 0;
  for (size_t batch = 0; batch < count; batch += kBatch) {
    uint64_t bits = 0;
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kBatch; lane += kLanes) {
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

template <bool kExact, class Real, class Round>
SLUICE_INLINE Escapes quantise_with(const Grid<Real>& grid, const Round& rounder,
                                    const std::byte* in, size_t count, EscapeMask& escapes) {
  const auto simple = grid.last_escape ? round_simple<Real, kExact, true, Round>
                                       : round_simple<Real, kExact, false, Round>;
  if (const auto kind = simple(grid, rounder, in, count, escapes)) return *kind;
  escapes = {};
  const bool any = round_and_mark<Real, kExact>(grid.special, rounder, in, count, escapes);
  return any ? Escapes::some : Escapes::none;
}

template <class Real, bool kWide, bool kCoarse, bool kExact>
Escapes quantise_as(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
                    EscapeMask& escapes) {
  const Rounder<Real, kWide, kCoarse> rounder(grid.exponent + grid.coarseness, words);
  return quantise_with<kExact>(grid, rounder, in, count, escapes);
}

template <class Real>
Escapes quantise(const Grid<Real>& grid, const std::byte* in, size_t count, Words words,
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

template <Mapping kMapping>
void split_as(const std::byte* in, size_t count, const Words words) {
  constexpr size_t kWidth = element_bytes(kMapping);
  for (size_t batch = 0; batch < count; batch += kBatch) {
    prefetch_ahead<kWidth>(in, batch);
#pragma GCC unroll 16
    for (size_t lane = 0; lane < kBatch; lane += kLanes) {
      const size_t i = batch + lane;
      if constexpr (kMapping == Mapping::bits64) {
        const Elements<double> elements(in + i * kWidth);
        write(words[0] + i, elements.low);
        write(words[1] + i, sign_to_bottom(elements.high));
      } else {
        const U32 bits = read<U32>(in + i * kWidth);
        write(words[0] + i, kMapping == Mapping::ints ? bits : sign_to_bottom(bits));
      }
    }
  }
}

inline void split_halves(const std::byte* in, size_t count, uint32_t* words);

inline void split(Mapping mapping, const std::byte* in, size_t count, Words words) {
  if (mapping == Mapping::bits16) return split_halves(in, count, words[0]);
  static constexpr std::array kByMapping{split_as<Mapping::ints>, split_as<Mapping::bits32>,
                                         split_as<Mapping::bits64>};
  kByMapping[static_cast<size_t>(mapping)](in, count, words);
}
