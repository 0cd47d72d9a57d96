// Draws points of a block with the values that predict them, for the planner. The draws are fixed.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/multilevel/lattice.h"
#include "engine/multilevel/planner.h"

namespace sluice::multilevel {

inline constexpr size_t kProbeValues = 5;  // a point, and its stencil

struct Probe {
  size_t first;  // of its values in the sample
  uint32_t j;    // its number along the pass's axis
};

// Some points of a pass that might be chosen.
struct Trial {
  PassPoints points;
  std::vector<Probe> probes{};
};

// Values are asked for first and fetched together, since the block may lie on a GPU.
template <class Real>
class Sampler {
 public:
  // The first sample begins with the block's first value.
  Sampler(const Plan& plan, const Gather& gather)
      : lattice_(plan), count_(plan.count), gather_(gather), positions_{0} {}

  // A trial for each level of the axis, finest first.
  std::vector<Trial> ask_along(uint32_t axis) {
    std::vector<Trial> trials;
    for (uint32_t level = 0; level < levels_of(lattice_.lengths[axis]); ++level) {
      Axes spacing{1, 1, 1};
      spacing[axis] <<= level;
      Trial& trial = trials.emplace_back(Trial{{lattice_, axis, spacing}});
      const size_t likely_points = std::max<size_t>(trial.points.size() >> level, 24);
      for (size_t i = probes_for(likely_points); i > 0; --i) ask(trial, random_point(trial.points));
    }
    return trials;
  }

  // Probes come in threes: a point of an odd row, between those in the rows after and before it.
  Trial ask_across(const PassPoints& points, size_t across) {
    Trial trial{points};
    const uint32_t rows = points.counts[across];
    for (size_t i = rows < 3 ? 0 : probes_for(points.size()); i > 0; --i) {
      Axes at = random_point(points);
      at[across] = std::min(at[across], rows - 3) / 2 * 2 + 2;
      if (!ask(trial, at)) continue;
      for (int earlier = 0; earlier < 2; ++earlier) {
        --at[across];
        ask(trial, at);
      }
    }
    return trial;
  }

  // What was asked for since the last time.
  std::vector<Real> fetch() {
    std::vector<Real> values(positions_.size());
    gather_(positions_, std::as_writable_bytes(std::span(values)));
    positions_.clear();
    return values;
  }

 private:
  static constexpr size_t probes_for(size_t points) {
    return std::min(points, std::clamp<size_t>(points / 512, 24, 768));
  }

  Axes random_point(const PassPoints& points) {
    Axes at;
    for (size_t k = 0; k < kAxes; ++k) {
      random_ = random_ * 6364136223846793005U + 1442695040888963407U;
      at[k] = (random_ >> 32) * points.counts[k] >> 32;
    }
    return at;
  }

  // False, and asks for nothing, if some of it lies past the block's end.
  bool ask(Trial& trial, const Axes& at) {
    const PassPoints& points = trial.points;
    const uint32_t axis = points.axis;
    uint32_t line = 0;
    for (size_t k = 0; k < kAxes; ++k) {
      if (k != axis) line += points.place(k, at[k]) * lattice_.strides[k];
    }
    const uint32_t gap = points.spacing[axis] * lattice_.strides[axis];
    const auto [a, b, c, d] = Stencil<Real>(at[axis], points.known, 0).points;
    const std::array<uint32_t, kProbeValues> wanted{line + (2 * at[axis] + 1) * gap,
                                                    line + 2 * a * gap, line + 2 * b * gap,
                                                    line + 2 * c * gap, line + 2 * d * gap};
    if (std::ranges::max(wanted) >= count_) return false;
    trial.probes.push_back({positions_.size(), at[axis]});
    positions_.insert(positions_.end(), wanted.begin(), wanted.end());
    return true;
  }

  Lattice lattice_;
  uint32_t count_;
  const Gather& gather_;
  uint64_t random_ = 0;
  std::vector<uint32_t> positions_;
};

}  // namespace sluice::multilevel
