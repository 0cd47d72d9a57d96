#include "engine/multilevel/planner.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "engine/multilevel/sampler.h"

namespace sluice::multilevel {
namespace {

constexpr uint32_t kShortestInnerAxis = 32;
constexpr std::array<uint8_t, 5> kCurves{0, 4, 8, 10, 12};
constexpr std::array<uint8_t, 5> kAcrossWeights{0, 24, 40, 52, 64};
constexpr uint32_t kPassesWithAcross = 6;  // the finest; all others hold 2% of the points

// Coarse passes hold few points and steer all later ones, so they take less of the bound.
constexpr uint8_t share_of(size_t passes_after) {
  return passes_after < 4 ? kWhole : std::max<int>(kWhole - 16 * (passes_after - 3), kWhole / 2);
}

// About log2(1 + size), with the same bits on every machine.
double bits_for(double size) {
  return static_cast<double>(std::bit_cast<int64_t>(1 + std::abs(size)) >> 32) * 0x1p-20 - 1023;
}

void shape_block(Plan& plan, std::span<const uint64_t> shape) {
  plan.shape = {1, 1, 1};
  size_t axis = kAxes - 1;
  uint64_t points = 1;
  for (size_t i = shape.size(); i-- > 0 && axis > 0;) {
    if (shape[i] <= 1) continue;
    if (shape[i] >= divide_up(plan.count, points)) break;
    points *= plan.shape[axis--] = shape[i];
  }
  plan.shape[axis] = divide_up(plan.count, points);
  if (plan.shape[kInner] >= kShortestInnerAxis) return;
  plan.inner = std::ranges::max_element(plan.shape) - plan.shape.begin();
}

template <class Real>
class Planner {
 public:
  Planner(Plan& plan, const Bounds& bounds, const Gather& gather)
      : plan_(plan), bounds_(bounds), sampler_(plan, gather), promise_(bounds, plan) {}

  void run() {
    for (uint32_t axis = 0; axis < kAxes; ++axis) along_[axis] = sampler_.ask_along(axis);
    values_ = sampler_.fetch();
    choose_marks_and_origin();
    choose_step();
    choose_passes();
    if (bounds_.pwrel == 0) choose_across();
  }

 private:
  using Bits = BitsOf<Real>;

  struct Best {
    uint8_t choice = 0;
    double bits = 0;  // for each point
  };

  [[nodiscard]] bool is_masked(Real value) const {
    return promise_.is_masked(std::bit_cast<Bits>(value));
  }

  // Zero is always a mark: it must keep its bits, and a sum of steps seldom hits it.
  void choose_marks_and_origin() {
    std::map<Bits, size_t> seen;
    for (size_t i = 1; i < values_.size(); i += kProbeValues) {
      const auto bits = std::bit_cast<Bits>(values_[i]);
      if (bits != 0 && promise_.is_masked(bits)) ++seen[bits];
    }
    for (size_t i = 1; i < kMarks && !seen.empty(); ++i) {
      const auto commonest = std::ranges::max_element(seen, {}, [](auto& s) { return s.second; });
      plan_.marks[i] = commonest->first;
      seen.erase(commonest);
    }
    const auto plain = std::ranges::find_if(values_, [&](Real v) { return !is_masked(v); });
    plan_.origin = plain == values_.end() ? 0 : *plain;
  }

  // A little under twice the bound, so that rounding seldom carries a value past it.
  void choose_step() {
    using Limits = std::numeric_limits<Real>;
    const auto step_for = [](double bound, double rounding) {
      return 2 * (bound - std::min(rounding, bound / 4));
    };
    const double absolute = std::min<double>(promise_.absolute, Limits::max() / 2);
    double largest = absolute < Limits::max() / 2 ? absolute : 0;
    for (const Real value : values_) {
      if (!is_masked(value)) largest = std::max<double>(largest, std::abs(value));
    }
    plan_.step = step_for(absolute, largest * Limits::epsilon());
    if (bounds_.pwrel > 0) {
      const double pwrel = std::min(bounds_.pwrel, 0.5);
      const double tapered =
          step_for(pwrel / (1 + pwrel), std::max<double>(Limits::epsilon(), 0x1p-40));
      const double knee = std::clamp<double>(plan_.step / tapered, Limits::min(), Limits::max());
      plan_.knee = power_of_two(std::ilogb(knee));
      plan_.step = std::min(tapered, plan_.step / plan_.knee);
    }
    plan_.step = std::max<double>(plan_.step, 4 * Limits::min());
  }

  // What interpolation leaves, in units of the value's bound.
  [[nodiscard]] std::optional<double> error(const Trial& trial, const Probe& probe,
                                            uint8_t curve) const {
    const Real* v = &values_[probe.first];
    bool masked = false;
    for (size_t i = 0; i < kProbeValues; ++i) masked |= is_masked(v[i]);
    if (masked) return {};
    const Stencil<double> stencil(probe.j, trial.points.known, curve);
    const double scale = plan_.knee > 0 ? std::min<double>(plan_.knee, std::abs(v[0])) : 1;
    const double error = (v[0] - stencil(v[1], v[2], v[3], v[4])) / (plan_.step / 2 * scale);
    return std::abs(error) < 0x1p40 ? error : 0x1p40;
  }

  [[nodiscard]] Best best_curve(const Trial& trial) const {
    std::array<double, kCurves.size()> bits{};
    size_t count = 0;
    for (const Probe& probe : trial.probes) {
      const auto linear = error(trial, probe, 0);
      if (!linear) continue;
      const double bend = *error(trial, probe, 1) - *linear;
      for (size_t i = 0; i < bits.size(); ++i) bits[i] += bits_for(*linear + bend * kCurves[i]);
      ++count;
    }
    if (count == 0) return {0, 16};
    const auto least = std::ranges::min_element(bits);
    return {kCurves[least - bits.begin()], *least / static_cast<double>(count)};
  }

  // From fine to coarse, each pass takes the axis that is then predicted best.
  void choose_passes() {
    std::array<std::vector<Best>, kAxes> bests;
    for (size_t axis = 0; axis < kAxes; ++axis) {
      for (const Trial& trial : along_[axis]) bests[axis].push_back(best_curve(trial));
      plan_.pass_count += bests[axis].size();
      bests[axis].push_back({0, std::numeric_limits<double>::max()});
    }
    Axes levels{};
    for (size_t after = 0; after < plan_.pass_count; ++after) {
      const auto bits = [&](size_t axis) { return bests[axis][levels[axis]].bits; };
      const uint8_t axis = std::ranges::min(std::array{0, 1, 2}, {}, bits);
      const uint8_t across = axis == kInner ? bits(1) <= bits(0) : 1 - axis;
      plan_.passes[plan_.pass_count - 1 - after] = {axis, bests[axis][levels[axis]].choice,
                                                    share_of(after), across};
      ++levels[axis];
    }
  }

  [[nodiscard]] uint8_t best_across(const Trial& trial, const Pass& pass) const {
    std::array<double, kAcrossWeights.size()> bits{};
    for (size_t i = 0; i < trial.probes.size(); i += 3) {
      const auto later = error(trial, trial.probes[i], pass.curve);
      const auto own = error(trial, trial.probes[i + 1], pass.curve);
      const auto earlier = error(trial, trial.probes[i + 2], pass.curve);
      if (!later || !own || !earlier) continue;
      const double beside = 2.0 * (nearest_code(*later / 2) + nearest_code(*earlier / 2)) / kWhole;
      for (size_t k = 0; k < bits.size(); ++k) {
        bits[k] += bits_for(*own - beside * kAcrossWeights[k]);
      }
    }
    return kAcrossWeights[std::ranges::min_element(bits) - bits.begin()];
  }

  void choose_across() {
    const size_t first = plan_.pass_count - std::min(plan_.pass_count, kPassesWithAcross);
    std::vector<Trial> trials;
    for (size_t index = first; index < plan_.pass_count; ++index) {
      trials.push_back(sampler_.ask_across(points_of(plan_, index), plan_.passes[index].across));
    }
    values_ = sampler_.fetch();
    for (size_t i = 0; i < trials.size(); ++i) {
      plan_.passes[first + i].across_weight = best_across(trials[i], plan_.passes[first + i]);
    }
  }

  Plan& plan_;
  const Bounds& bounds_;
  Sampler<Real> sampler_;
  Promise<Real> promise_;
  std::vector<Real> values_;
  std::array<std::vector<Trial>, kAxes> along_;  // for each level, finest first
};

template <class Real>
void gather_from(Bytes block, std::span<const uint32_t> positions, std::byte* out) {
  for (const size_t at : positions) out = put(out, load<BitsOf<Real>>(&block[at * sizeof(Real)]));
}

}  // namespace

Plan make_plan(Type type, uint32_t count, std::span<const uint64_t> shape, const Bounds& bounds,
               const Gather& gather) {
  Plan plan{.count = count};
  shape_block(plan, shape);
  if (type == Type::f32) Planner<float>(plan, bounds, gather).run();
  if (type == Type::f64) Planner<double>(plan, bounds, gather).run();
  return plan;
}

Plan make_plan(Type type, Bytes block, std::span<const uint64_t> shape, const Bounds& bounds) {
  const auto gather = type == Type::f32 ? gather_from<float> : gather_from<double>;
  return make_plan(type, block.size() / width_of(type), shape, bounds,
                   [&](auto positions, MutableBytes out) { gather(block, positions, out.data()); });
}

}  // namespace sluice::multilevel
