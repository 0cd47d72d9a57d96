#include "engine/blocks/bound_search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <optional>
#include <utility>

#include "engine/blocks/sample.h"

namespace sluice {
namespace {

// A bound's level is about its log2, and turns back into it without the C library.
double level_of(double bound) {
  return static_cast<double>(std::bit_cast<int64_t>(bound) >> 20) * 0x1p-32;
}
double bound_at(double level) {
  return std::bit_cast<double>(static_cast<int64_t>(level * 0x1p32) << 20);
}

// Falls by about 1 as the bound doubles, which saves a bit a value, or a third of the last few.
double straightened(double bytes, size_t values) {
  constexpr double kBend = 2.2;
  const double bits = 8 * std::max(bytes, 1.0) / static_cast<double>(values);
  return bits >= kBend ? bits : kBend * (1 + std::numbers::ln2 * portable_log2(bits / kBend));
}

struct Miss {
  double level;
  double excess;  // straightened; infinite if the codec gave up
};

// With a miss on either side. Halving now and then copes with sizes that jump.
double between(const Miss& over, const Miss& under, int trial) {
  const bool halve = std::isinf(over.excess) || (trial >= 4 && trial % 2 == 0);
  const double part = halve ? 0.5 : over.excess / (over.excess - under.excess);
  return over.level + (under.level - over.level) * std::clamp(part, 0.01, 0.99);
}

// With misses on one side only.
double beyond(const Miss& last, const std::optional<Miss>& before, int trial) {
  if (std::isinf(last.excess)) return last.level + (4 << trial);
  double slope = 1;
  if (before && std::isfinite(before->excess) && before->level != last.level) {
    slope = std::clamp((before->excess - last.excess) / (last.level - before->level), 0.2, 2.0);
  }
  return last.level + last.excess / slope * (1 << std::max(trial - 2, 0));
}

}  // namespace

BoundTrial BoundSearch::run(double start, const std::function<double(double)>& bytes_at) const {
  const double aim = straightened((least_bytes + most_bytes) / 2, values);
  std::optional<Miss> over;
  std::optional<Miss> under;
  std::optional<BoundTrial> best;
  BoundTrial last{std::clamp(start, finest, coarsest)};
  for (int trial = 0;; ++trial) {
    last.bytes = bytes_at(last.bound);
    const bool fits = last.bytes <= most_bytes;
    if (fits && (!best || last.bytes > best->bytes)) best = last;
    const bool at_end = last.bound == (fits ? finest : coarsest);
    if ((fits && last.bytes >= least_bytes) || at_end || trial + 1 == most_trials) {
      return best.value_or(last);
    }
    const Miss miss{level_of(last.bound), straightened(last.bytes, values) - aim};
    const std::optional<Miss> before = std::exchange(fits ? under : over, miss);
    const double level =
        over && under ? between(*over, *under, trial) : beyond(miss, before, trial);
    last.bound = std::clamp(bound_at(std::clamp(level, 1.0, 2046.0)), finest, coarsest);
  }
}

}  // namespace sluice
