#include "engine/pack/row_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/pack/word_sample.h"

namespace sluice::pack {
namespace {

constexpr size_t kLongestSearch = 8192;
constexpr size_t kCandidates = 6;
// A slanted feature pulls the best score off the true row, so the rows around it are tried too.
constexpr size_t kAround = 16;

using Probes = std::array<const std::byte*, kProbes>;

// Probes sit where the data moves: a flat or missing stretch is like every other row.
template <class Real>
Probes choose_probes(Bytes chunk, size_t first, const FillValues& fill) {
  constexpr size_t kTries = 4;
  const SpecialValues<Real> special(fill);
  const size_t count = chunk.size() / sizeof(Real);
  Probes probes{};
  for (size_t i = 0; i < kProbes; ++i) {
    for (size_t attempt = 0; attempt < kTries; ++attempt) {
      const size_t at = first + spread(i * kTries + attempt, kProbes * kTries, count - first);
      probes[i] = chunk.data() + at * sizeof(Real);
      const auto bits = load<BitsOf<Real>>(probes[i]);
      if (!special.missing(bits) && bits != load<BitsOf<Real>>(probes[i] - sizeof(Real))) break;
    }
  }
  return probes;
}

// How badly `lag` and each row from `top` down predict `run` values from each probe on, as sums of
// logarithms. One miss counts only so much, or a few missing values would decide.
template <class Real>
std::array<uint64_t, kAround> misfits(const Probes& probes, size_t run, size_t lag, size_t top) {
  const auto step_at = [lag](const std::byte* at) {
    return load<Real>(at) - load<Real>(at - lag * sizeof(Real));
  };
  std::array<uint64_t, kAround> totals{};
  for (const std::byte* probe : probes) {
    std::array<Real, kAround> errors{};
    Real slope = 0;
    for (size_t i = 0; i < run; ++i) {
      const Real step = step_at(probe + i * sizeof(Real));
      const Real most = 2 * std::abs(step);
      const std::byte* above = probe - (top - i) * sizeof(Real);
#pragma GCC unroll 4  // unrolled in full, it would not be vectorised
      for (size_t k = 0; k < kAround; ++k) {
        const Real miss = std::abs(step - step_at(above + k * sizeof(Real)));
        errors[k] += miss < most ? miss : most;
      }
      slope += std::abs(step);
    }
    for (size_t k = 0; k < kAround; ++k) {
      const auto bits = std::bit_cast<BitsOf<Real>>(std::abs(errors[k] + slope / 256));
      totals[k] += std::min(bits, SpecialValues<Real>::kInfinity) >> 8;
    }
  }
  return totals;
}

template <class Real>
size_t search(const FillValues& fill, Bytes chunk, size_t lag, size_t longest) {
  std::vector<uint32_t> scores(longest);
  kernels().of<Real>().score_rows(choose_probes<Real>(chunk, longest, fill), longest,
                                  scores.data());
  // The best row of each stretch, with its score in the high half.
  std::array<uint64_t, kLongestSearch / kMinRow> leaders;
  const size_t stretches = longest / kMinRow - 1;
  for (size_t i = 0; i < stretches; ++i) {
    uint32_t least = UINT32_MAX;
    for (uint32_t k = 0; k < kMinRow; ++k) {
      least = std::min(least, (scores[i * kMinRow + k] & ~uint32_t{kMinRow - 1}) | k);
    }
    leaders[i] = uint64_t{least} << 32 | (longest - i * kMinRow - least % kMinRow);
  }
  const size_t candidates = std::min({kCandidates, stretches, 1 + longest / 512});
  std::partial_sort(leaders.begin(), leaders.begin() + candidates, leaders.begin() + stretches);
  // Only a long run tells a row from its neighbours, and only a long message can afford one.
  const size_t run = std::clamp<size_t>(longest / 256, 4, 16);
  const Probes probes = choose_probes<Real>(chunk.first(chunk.size() - run * sizeof(Real)),
                                            longest + kAround / 2 + lag, fill);
  std::pair<uint64_t, size_t> best{UINT64_MAX, 0};
  for (size_t i = 0; i < candidates; ++i) {
    const size_t top = static_cast<uint32_t>(leaders[i]) + kAround / 2;
    const auto totals = misfits<Real>(probes, run, lag, top);
    for (size_t k = 0; k < kAround && top - k >= kMinRow; ++k) {
      best = std::min(best, {totals[k], top - k});
    }
  }
  return best.second;
}

}  // namespace

size_t find_row(const Plan& plan, Bytes chunk, size_t lag, size_t longest) {
  longest = std::min(longest, kLongestSearch) / kBatch * kBatch;
  // Small integers read as subnormals, on which arithmetic can be very slow.
  if (longest == 0 || plan.mapping == Mapping::ints) return 0;
  return element_bytes(plan.mapping) == 4 ? search<float>(plan.fill, chunk, lag, longest)
                                          : search<double>(plan.fill, chunk, lag, longest);
}

}  // namespace sluice::pack
