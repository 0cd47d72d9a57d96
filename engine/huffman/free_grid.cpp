#include "engine/huffman/free_grid.h"

#include <cmath>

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
  constexpr size_t kSpots = 32;
  const SpecialValues<Real> special(fill);
  for (size_t spot = 0; spot < kSpots; ++spot) {
    const std::byte* at =
        &chunk[pack::spread(spot, kSpots, chunk.size() / sizeof(Real)) * sizeof(Real)];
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

template <class Real>
std::vector<FreeGrid> grids_for(const pack::Plan& plan, double bound, Bytes chunk) {
  const double plain = power_of_two(plan.exponent);
  const bool keeps_whole = bound < 0.5;
  if (bound >= plain || chunk.size() < sizeof(Real) ||
      sample_lies_on<Real>(keeps_whole ? plain : 2 * plain, plan.fill, chunk)) {
    return {};
  }
  const double full = round_down<Real>(2 * bound * (1 - kMargin<Real>));
  const double fraction = keeps_whole ? whole_fraction<Real>(full) : 0;
  std::vector<FreeGrid> grids;
  if (full > 1.01 * std::max(plain, fraction)) grids.push_back({full, bound});
  if (fraction > 1.01 * plain) grids.push_back({fraction, bound});
  return grids;
}

template <class Real, bool kKeepWhole>
size_t quantise_tile(const SpecialValues<Real> special, FreeGrid grid,
                     const std::byte* __restrict tile, uint32_t* __restrict words, Mask& escapes) {
  using Bits = BitsOf<Real>;
  // Adding this rounds to a whole number, which then lies in the low bits.
  constexpr auto kRounder = static_cast<Real>(1.5 * power_of_two(kDigits<Real> - 1));
  constexpr auto kMostSteps = static_cast<Real>(power_of_two(std::min(kDigits<Real> - 3, 30)));
  const auto step = static_cast<Real>(grid.step);
  const Real inverse = 1 / step;
  const Real bound = round_down<Real>(grid.bound);
  const Real too_large = std::min(std::bit_cast<Real>(special.too_large), kMostSteps * step);
  const auto fills = std::bit_cast<std::array<Real, 4>>(special.fills);
  alignas(64) std::array<Bits, kTile> escaped;
  Bits any = 0;
  // NOLINTBEGIN(readability-implicit-bool-conversion): branches would keep this from vectorising
  for (size_t i = 0; i < kTile; ++i) {
    const auto value = load<Real>(tile + i * sizeof(Real));
    const Real size = std::abs(value);
    const Real rounded = value * inverse + kRounder;
    words[i] = static_cast<uint32_t>(std::bit_cast<Bits>(rounded) - std::bit_cast<Bits>(kRounder));
    const Real restored = (rounded - kRounder) * step;
    // Strictly less, so that it holds before the subtraction's rounding too.
    bool fits = (std::abs(restored - value) < bound) & (size < too_large);
    fits &= (size >= std::numeric_limits<Real>::min()) | (std::bit_cast<Bits>(value) == 0);
    fits &= (value != fills[0]) & (value != fills[1]) & (value != fills[2]) & (value != fills[3]);
    if constexpr (kKeepWhole) fits &= (value + kRounder - kRounder != value) | (restored == value);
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
  return vectorised([&] {
    return grid.bound < 0.5 ? quantise_tile<Real, true>(special, grid, tile, words, escapes)
                            : quantise_tile<Real, false>(special, grid, tile, words, escapes);
  });
}

}  // namespace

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
