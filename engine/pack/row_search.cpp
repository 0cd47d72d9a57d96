#include "engine/pack/row_search.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/pack/word_sample.h"

namespace sluice::pack {
namespace {

constexpr size_t kLongestSearch = 8192;
constexpr size_t kCandidates = 6;
constexpr size_t kNeighbours = 2;  // a slanted feature pulls the best score off the true row
constexpr size_t kChecks = 48;

// Probes sit where the data moves: a flat or missing stretch is like every other row.
template <class Real>
std::array<const std::byte*, kProbes> choose_probes(Bytes chunk, size_t first,
                                                    const FillValues& fill) {
  constexpr size_t kTries = 4;
  const SpecialValues<Real> special(fill);
  const size_t count = chunk.size() / sizeof(Real);
  std::array<const std::byte*, kProbes> probes{};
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

// How badly `row` and `lag` together predict, as a sum of logarithms.
template <class Real>
uint64_t misfit(Bytes chunk, size_t first, size_t lag, size_t row) {
  const auto at = [&](size_t i) { return load<Real>(chunk.data() + i * sizeof(Real)); };
  const auto logarithm = [](Real value) {
    const auto bits = std::bit_cast<BitsOf<Real>>(std::abs(value));
    return std::min(bits, SpecialValues<Real>::kInfinity) >> 8;
  };
  const size_t span = chunk.size() / sizeof(Real) - first - 4;
  uint64_t total = 0;
  for (size_t check = 0; check < kChecks / 4; ++check) {
    const size_t start = first + spread(check, kChecks / 4, span);
    Real error = 0;
    Real slope = 0;
    for (size_t i = start; i < start + 4; ++i) {
      const Real step = at(i) - at(i - lag);
      error += std::abs(step - (at(i - row) - at(i - row - lag)));
      slope += std::abs(step);
    }
    total += logarithm(error + slope / 256);
  }
  return total;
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
  std::pair<uint64_t, size_t> best{UINT64_MAX, 0};
  for (size_t i = 0; i < candidates; ++i) {
    const size_t centre = static_cast<uint32_t>(leaders[i]);
    for (size_t row = std::max(kMinRow, centre - kNeighbours); row <= centre + kNeighbours; ++row) {
      best = std::min(best, {misfit<Real>(chunk, longest + kNeighbours + lag, lag, row), row});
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
