#include "engine/huffman/free_grid.h"

#include <cmath>

#include "engine/huffman/choices.h"
#include "engine/huffman/loops.h"
#include "engine/pack/word_sample.h"
#include "engine/special_values.h"

namespace sluice::huffman {
namespace {

template <class Real>
constexpr int kDigits = std::numeric_limits<Real>::digits;

// The part of the bound that is left for the rounding of the arithmetic.
template <class Real>
constexpr double kMargin = sizeof(Real) == 4 ? 0x1p-7 : 0x1p-12;

template <class Real>
Real round_down(double value) {
  const auto near = static_cast<Real>(value);
  return near > value ? std::nextafter(near, Real{0}) : near;
}

template <class Real>
bool sample_lies_on(double step, const FillValues& fill, Bytes chunk) {
  const SpecialValues<Real> special(fill);
  for (size_t spot = 0; spot < kLatticeSpots; ++spot) {
    const std::byte* at =
        &chunk[pack::spread(spot, kLatticeSpots, chunk.size() / sizeof(Real)) * sizeof(Real)];
    if (special.keeps_bits(load<BitsOf<Real>>(at))) continue;
    const double steps = load<Real>(at) / step;
    if (steps != std::floor(steps)) return false;
  }
  return true;
}

// The longest step 1/n that is at most `longest`, and so near its true value that k n steps make
// exactly k. 0 if none is close.
template <class Real>
double whole_fraction(double longest) {
  const double least = std::ceil(1 / longest);
  for (int more = 0; more < 16; ++more) {
    const double parts = least + more;
    const auto step = static_cast<Real>(1 / parts);
    if (std::abs(std::fma(step, parts, -1.0)) <= power_of_two(-kDigits<Real> - 1)) return step;
  }
  return 0;
}

// A chunk whose values are multiples of this keeps the plan's grid.
double lattice_for(int exponent, double bound) {
  return power_of_two(exponent) * (bound < 0.5 ? 1 : 2);
}

template <class Real>
std::vector<FreeGrid> grids_for(int exponent, double bound) {
  const double plain = power_of_two(exponent);
  const bool keeps_whole = bound < 0.5;
  if (bound >= plain) return {};
  const double full = round_down<Real>(2 * bound * (1 - kMargin<Real>));
  const double fraction = keeps_whole ? whole_fraction<Real>(full) : 0;
  std::vector<FreeGrid> grids;
  if (full > 1.01 * std::max(plain, fraction)) grids.push_back({full, bound});
  if (fraction > 1.01 * plain) grids.push_back({fraction, bound});
  return grids;
}

template <class Real>
std::vector<FreeGrid> grids_for(const pack::Plan& plan, double bound, Bytes chunk) {
  if (chunk.size() < sizeof(Real)) return {};
  if (sample_lies_on<Real>(lattice_for(plan.exponent, bound), plan.fill, chunk)) return {};
  return grids_for<Real>(plan.exponent, bound);
}

// What both ways to quantise need to know of a grid.
template <class Real>
struct Rounding {
  // Adding this rounds to a whole number, which then lies in the low bits.
  static constexpr auto kRounder = static_cast<Real>(1.5 * power_of_two(kDigits<Real> - 1));
  static constexpr auto kMostSteps =
      static_cast<Real>(power_of_two(std::min(kDigits<Real> - 3, 30)));

  Rounding(const SpecialValues<Real>& special, FreeGrid grid)
      : step(static_cast<Real>(grid.step)),
        inverse(1 / step),
        bound(round_down<Real>(grid.bound)),
        too_large(std::min(std::bit_cast<Real>(special.too_large), kMostSteps * step)) {}

  // Returns what a decoder will make of the word.
  Real round(Real value, uint32_t& word) const {
    const Real rounded = value * inverse + kRounder;
    word = static_cast<uint32_t>(std::bit_cast<BitsOf<Real>>(rounded) -
                                 std::bit_cast<BitsOf<Real>>(kRounder));
    return (rounded - kRounder) * step;
  }

  static bool is_whole(Real value) { return value + kRounder - kRounder == value; }

  Real step;
  Real inverse;
  Real bound;
  Real too_large;
};

// The top 32 bits, which order sizes as the values do, but for ties.
template <class Bits>
uint32_t head(Bits bits) {
  return static_cast<uint32_t>(bits >> (8 * sizeof bits - 32));
}

// Of the heads of a tile's values.
struct Extremes {
  uint32_t size = 0;
  uint32_t least_positive = UINT32_MAX;  // of the bits less one, so that +0 does not count
  int32_t least_negative = 0;
  bool whole = false;  // other than 0
};

// Writes the words of a whole tile. The heads are compared where they lie, in the vectors' odd
// lanes for doubles, which compilers do not think of.
template <class Real, bool kKeepWhole>
Extremes round_tile(const Rounding<Real> grid, const std::byte* tile, uint32_t* words) {
  using Reals [[gnu::vector_size(32)]] = Real;
  using Bits [[gnu::vector_size(32)]] = BitsOf<Real>;
  using Heads [[gnu::vector_size(32)]] = uint32_t;
  using Signed [[gnu::vector_size(32)]] = int32_t;
  constexpr size_t kEach = sizeof(Real) / 4;
  constexpr uint32_t kSize = UINT32_MAX >> 1;
  Heads size{};
  Heads least_positive = ~Heads{};
  Signed least_negative{};
  Heads whole{};
#pragma GCC unroll 2
  for (size_t i = 0; i < kTile; i += 8 / kEach) {
    Reals value;
    std::memcpy(&value, tile + i * sizeof(Real), sizeof value);
    const Reals rounded = value * grid.inverse + grid.kRounder;
    const auto steps = Heads(Bits(rounded) - std::bit_cast<BitsOf<Real>>(grid.kRounder));
    const Heads low =
        kEach == 1 ? steps : __builtin_shufflevector(steps, steps, 0, 2, 4, 6, 0, 2, 4, 6);
    std::memcpy(words + i, &low, sizeof low / kEach);
    const auto below = Heads(Bits(value) - 1);
    size = size > (Heads(value) & kSize) ? size : Heads(value) & kSize;
    least_positive = least_positive < below ? least_positive : below;
    least_negative = least_negative < Signed(value) ? least_negative : Signed(value);
    if (kKeepWhole) whole |= Heads(value) & Heads(value + grid.kRounder - grid.kRounder == value);
  }
  Extremes all;
  for (size_t lane = 0; lane < 8; ++lane) all.whole |= whole[lane] != 0;
  for (size_t lane = kEach - 1; lane < 8; lane += kEach) {
    all.size = std::max<uint32_t>(all.size, +size[lane]);
    all.least_positive = std::min<uint32_t>(all.least_positive, +least_positive[lane]);
    all.least_negative = std::min<int32_t>(all.least_negative, +least_negative[lane]);
  }
  return all;
}

// Maps a tile in which nothing escapes, at half the cost: it looks only at the extremes, and
// returns false if they leave any doubt. Below `safe`, the three roundings of the arithmetic
// together stay within kMargin.
template <class Real, bool kKeepWhole>
bool quantise_ordinary(const SpecialValues<Real>& special, const Rounding<Real> grid,
                       const std::byte* tile, uint32_t* words) {
  using Bits = BitsOf<Real>;
  const Real safe = std::min(grid.too_large, grid.step * (sizeof(Real) == 4 ? 0x1p14F : 0x1p30F));
  if (!(std::abs(load<Real>(tile)) < safe)) return false;
  const Extremes all = round_tile<Real, kKeepWhole>(grid, tile, words);
  const auto occurs = [&](Bits fill) {
    if (head(fill & ~special.kSign) > all.size) return false;
    Bits found = 0;
    for (size_t i = 0; i < kTile; ++i) {
      found |= -static_cast<Bits>(load<Real>(tile + i * sizeof(Real)) == std::bit_cast<Real>(fill));
    }
    return found != 0;
  };
  return !all.whole && all.size < head(std::bit_cast<Bits>(safe)) &&
         all.least_positive >= head(special.kSmallestNormal) &&
         all.least_negative >=
             static_cast<int32_t>(head(special.kSign | special.kSmallestNormal)) &&
         std::ranges::none_of(special.fills, occurs);
}

template <class Real, bool kKeepWhole>
size_t quantise_tile(const SpecialValues<Real> special, const Rounding<Real> grid,
                     const std::byte* __restrict tile, uint32_t* __restrict words, Mask& escapes) {
  using Bits = BitsOf<Real>;
  const bool hopeful = !has_bits(escapes);
  if (hopeful && quantise_ordinary<Real, kKeepWhole>(special, grid, tile, words)) return 0;
  const auto fills = std::bit_cast<std::array<Real, 4>>(special.fills);
  alignas(64) std::array<Bits, kTile> escaped;
  Bits any = 0;
  // NOLINTBEGIN(readability-implicit-bool-conversion): branches would keep this from vectorising
  for (size_t i = 0; i < kTile; ++i) {
    const auto value = load<Real>(tile + i * sizeof(Real));
    const Real size = std::abs(value);
    const Real restored = grid.round(value, words[i]);
    // Strictly less, so that it holds before the subtraction's rounding too.
    bool fits = (std::abs(restored - value) < grid.bound) & (size < grid.too_large);
    fits &= (size >= std::numeric_limits<Real>::min()) | (std::bit_cast<Bits>(value) == 0);
    fits &= (value != fills[0]) & (value != fills[1]) & (value != fills[2]) & (value != fills[3]);
    if constexpr (kKeepWhole) fits &= !grid.is_whole(value) | (restored == value);
    any |= escaped[i] = fits ? 0 : ~Bits{0};
  }
  escapes = {};
  if (any == 0) return 0;
  escapes = mask_where([&](size_t i) { return escaped[i] != 0; });
  Bits misfits = 0;
  for (size_t i = 0; i < kTile; ++i) {
    const auto value = load<Real>(tile + i * sizeof(Real));
    const bool ordinary = (std::abs(value) < std::bit_cast<Real>(special.too_large)) &
                          (std::abs(value) >= std::numeric_limits<Real>::min()) &
                          (value != fills[0]) & (value != fills[1]) & (value != fills[2]) &
                          (value != fills[3]);
    misfits += escaped[i] & Bits{ordinary};
  }
  // NOLINTEND(readability-implicit-bool-conversion)
  return misfits;
}

template <class Real>
size_t quantise_as(const FillValues& fill, FreeGrid grid, const std::byte* tile, uint32_t* words,
                   Mask& escapes) {
  const SpecialValues<Real> special(fill);
  const Rounding<Real> rounding(special, grid);
  return vectorised([&] {
    return grid.bound < 0.5 ? quantise_tile<Real, true>(special, rounding, tile, words, escapes)
                            : quantise_tile<Real, false>(special, rounding, tile, words, escapes);
  });
}

template <class Real>
FreeGrids message_grids_as(const FillValues& fill, int exponent, double bound) {
  FreeGrids all{.bound = bound, .lattice = lattice_for(exponent, bound)};
  for (const FreeGrid grid : grids_for<Real>(exponent, bound)) {
    const Rounding<Real> rounding(SpecialValues<Real>(fill), grid);
    all.grids[all.count++] = {rounding.step, rounding.inverse, rounding.bound, rounding.too_large,
                              bound < 0.5};
  }
  return all;
}

}  // namespace

FreeGrids message_grids(Type type, const FillValues& fill, int exponent, double bound) {
  if (bound > 0 && type == Type::f32) return message_grids_as<float>(fill, exponent, bound);
  if (bound > 0 && type == Type::f64) return message_grids_as<double>(fill, exponent, bound);
  return {};
}

std::vector<FreeGrid> free_grids(const pack::Plan& plan, double bound, Bytes chunk) {
  if (!(bound > 0) || plan.exact) return {};
  if (plan.mapping == pack::Mapping::grid32) return grids_for<float>(plan, bound, chunk);
  if (plan.mapping == pack::Mapping::grid64) return grids_for<double>(plan, bound, chunk);
  return {};
}

size_t quantise(const pack::Plan& plan, FreeGrid grid, const std::byte* tile, uint32_t* words,
                Mask& escapes) {
  return plan.mapping == pack::Mapping::grid32
             ? quantise_as<float>(plan.fill, grid, tile, words, escapes)
             : quantise_as<double>(plan.fill, grid, tile, words, escapes);
}

}  // namespace sluice::huffman
