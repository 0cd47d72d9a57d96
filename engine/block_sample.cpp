#include "engine/block_sample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/multilevel/codec.h"
#include "engine/multilevel/sweep.h"
#include "engine/multilevel/symbols.h"

namespace sluice {
namespace {

using multilevel::Axes;
using multilevel::kAxes;

constexpr size_t volume(const Axes& lengths) {
  return size_t{lengths[0]} * lengths[1] * lengths[2];
}

Axes whole_slices(Axes shape, size_t count) {
  const size_t slowest = shape[0] > 1 ? 0 : shape[1] > 1 ? 1 : 2;
  shape[slowest] = count / (volume(shape) / shape[slowest]);
  return shape;
}

// From the order in which the axes are coded to that in which they lie.
Axes as_stored(const multilevel::Plan& plan, Axes axes) {
  std::rotate(axes.begin() + plan.inner, axes.begin() + multilevel::kInner, axes.end());
  return axes;
}

// Boxes of one size, spread evenly over the whole planes or rows of an array.
class Boxes {
 public:
  // Each side is a power of two, at least its `pitch`, and `extra`; or else as long as the array.
  Boxes(Bytes values, size_t width, const Axes& shape, const Axes& pitch, size_t least_points,
        uint32_t extra)
      : values_(values),
        width_(width),
        shape_(whole_slices(shape, values.size() / width)),
        pitch_(pitch) {
    const auto is_whole = [&](size_t k) { return lengths_[k] == shape_[k]; };
    for (;;) {
      for (size_t k = 0; k < kAxes; ++k) lengths_[k] = std::min(pitch_[k] + extra, shape_[k]);
      const size_t shortest = std::ranges::min({2, 1, 0}, {}, [&](size_t k) {
        return std::pair{is_whole(k), pitch_[k]};
      });
      if (is_whole(shortest) || volume(lengths_) >= least_points) break;
      pitch_[shortest] *= 2;
    }
  }

  [[nodiscard]] const Axes& lengths() const { return lengths_; }
  [[nodiscard]] size_t bytes() const { return volume(lengths_) * width_; }

  // Of many more that are spread evenly, these run evenly from the smoothest to the roughest, so
  // that a small busy region gets its share.
  [[nodiscard]] std::vector<Axes> corners(size_t count) const {
    constexpr size_t kLooks = 15;
    std::vector<std::pair<uint64_t, Axes>> ranked(count * kLooks);
    for (size_t i = 0; i < ranked.size(); ++i) {
      const Axes corner = corner_of(i, ranked.size());
      ranked[i] = {std::bit_cast<uint64_t>(roughness(corner)), corner};
    }
    std::ranges::sort(ranked);
    std::vector<Axes> chosen(count);
    for (size_t i = 0; i < count; ++i) chosen[i] = ranked[i * kLooks + kLooks / 2].second;
    return chosen;
  }

  void copy(const Axes& corner, std::byte* out) const {
    for (size_t z = corner[0]; z < corner[0] + lengths_[0]; ++z) {
      for (size_t y = corner[1]; y < corner[1] + lengths_[1]; ++y) {
        const size_t first = (z * shape_[1] + y) * shape_[2] + corner[2];
        out = std::copy_n(&values_[first * width_], lengths_[2] * width_, out);
      }
    }
  }

 private:
  // Steps by the inverse powers of the plastic number keep the boxes apart along the faster axes.
  [[nodiscard]] Axes corner_of(size_t index, size_t count) const {
    const auto turn = static_cast<uint32_t>(index + 1);
    std::array<uint64_t, kAxes> parts{((2 * index + 1) << 31) / count,
                                      uint32_t{turn * 0x91e1'0da5U}, uint32_t{turn * 0xc13f'a9a9U}};
    std::swap(parts[0], parts[shape_[0] > lengths_[0] ? 0 : shape_[1] > lengths_[1] ? 1 : 2]);
    Axes corner;
    for (size_t k = 0; k < kAxes; ++k) {
      const uint64_t place = (parts[k] * shape_[k] >> 32) / pitch_[k] * pitch_[k];
      corner[k] = std::min<uint64_t>(place, shape_[k] - lengths_[k]);
    }
    return corner;
  }

  // How far the middle of a box lies from the middles of opposite faces.
  [[nodiscard]] double roughness(const Axes& corner) const {
    const auto value_at = [&](size_t at) -> double {
      return width_ == 4 ? load<float>(&values_[4 * at]) : load<double>(&values_[8 * at]);
    };
    const std::array<size_t, kAxes> strides{size_t{shape_[1]} * shape_[2], shape_[2], 1};
    size_t middle = 0;
    for (size_t k = 0; k < kAxes; ++k) middle += (corner[k] + (lengths_[k] - 1) / 2) * strides[k];
    double total = 0;
    for (size_t k = 0; k < kAxes; ++k) {
      const size_t reach = (lengths_[k] - 1) / 2 * strides[k];
      total += std::abs(value_at(middle - reach) + value_at(middle + reach) - 2 * value_at(middle));
    }
    return std::isnan(total) ? HUGE_VAL : total;
  }

  Bytes values_;
  size_t width_;
  Axes shape_;
  Axes pitch_;
  Axes lengths_{};
};

// A box takes the finest of the block's passes along each axis. `points` gets how many of the
// block's each of them stands for, or 0 if it is coarser than `first_fine`.
multilevel::Plan plan_of_box(const multilevel::Plan& block, const Axes& lengths, size_t first_fine,
                             std::vector<double>& points) {
  multilevel::Plan plan = block;
  plan.shape = lengths;
  plan.count = volume(lengths);
  plan.pass_count = 0;
  Axes left = multilevel::Lattice(plan).lengths;
  for (uint32_t& levels : left) levels = multilevel::levels_of(levels);
  for (size_t pass = block.pass_count; pass-- > 0;) {
    if (left[block.passes[pass].axis] == 0) continue;
    --left[block.passes[pass].axis];
    plan.passes[plan.pass_count++] = block.passes[pass];
    points.push_back(pass < first_fine ? 0 : multilevel::points_of(block, pass).size());
  }
  std::reverse(plan.passes.begin(), plan.passes.begin() + plan.pass_count);
  std::ranges::reverse(points);
  return plan;
}

// Every `spacing`th value along each axis, with the passes that code those.
std::vector<std::byte> coarse_part(multilevel::Plan& plan, size_t first_fine, const Axes& spacing,
                                   Bytes block, size_t width) {
  const Axes shape = plan.shape;
  std::vector<std::byte> values;
  for (size_t z = 0; z < shape[0]; z += spacing[0]) {
    for (size_t y = 0; y < shape[1]; y += spacing[1]) {
      const size_t row = (z * shape[1] + y) * shape[2];
      for (size_t at = row; at < std::min<size_t>(row + shape[2], plan.count); at += spacing[2]) {
        values.insert(values.end(), &block[at * width], &block[at * width] + width);
      }
    }
  }
  for (size_t k = 0; k < kAxes; ++k) plan.shape[k] = divide_up(shape[k], spacing[k]);
  plan.count = values.size() / width;
  plan.pass_count = first_fine;
  return values;
}

// Counts the symbols of boxes as if they were the block's.
class SymbolTally {
 public:
  SymbolTally(const multilevel::Plan& block, const Axes& lengths, size_t first_fine)
      : plan_(plan_of_box(block, lengths, first_fine, points_)), histories_(points_.size()) {}

  template <class Real>
  void add(const multilevel::Bounds& bounds, Bytes box) {
    std::vector<int32_t> codes(2 * plan_.count);
    std::vector<Real> room(multilevel::sweep_room(multilevel::Lattice(plan_)));
    std::vector<uint32_t> patches;
    Workers workers(1);
    const auto first = load<BitsOf<Real>>(box.data());
    if (!multilevel::Promise<Real>(bounds, plan_).is_masked(first)) {
      plan_.origin = std::bit_cast<Real>(first);
    }
    multilevel::sweep_to_codes(plan_, bounds, box, codes.data(), room.data(), plan_.count, patches,
                               workers);
    patches_ += static_cast<double>(patches.size()) / plan_.count;
    for (size_t pass = 0; pass < plan_.pass_count; ++pass) {
      if (points_[pass] > 0) count_pass(pass, codes);
    }
  }

  // Of the block, times the number of boxes.
  [[nodiscard]] double code_bits() const {
    double bits = 0;
    for (const auto& context : counts_) {
      double total = 0;
      for (uint32_t symbol = 0; symbol < context.size(); ++symbol) {
        if (context[symbol] == 0) continue;
        total += context[symbol];
        bits +=
            context[symbol] * (multilevel::raw_bits_of(symbol) - portable_log2(context[symbol]));
      }
      if (total > 0) bits += total * portable_log2(total);
    }
    return bits;
  }

  // The share of values that need a patch, times the number of boxes.
  [[nodiscard]] double patches() const { return patches_; }

 private:
  // Points at a box's ends are predicted worse than most in the block, and the first of a row has
  // no context, so those are left out.
  void count_pass(size_t pass, const std::vector<int32_t>& codes) {
    const multilevel::PassPoints points = multilevel::points_of(plan_, pass);
    Axes first{};
    Axes last = points.counts;
    if (last[multilevel::kInner] > 1) first[multilevel::kInner] = 1;
    if (last[points.axis] >= 4) {
      first[points.axis] = 1;
      --last[points.axis];
    }
    const double weight =
        points_[pass] /
        static_cast<double>(volume({last[0] - first[0], last[1] - first[1], last[2] - first[2]}));
    multilevel::History& history = histories_[pass];
    for (size_t z = first[0]; z < last[0]; ++z) {
      for (size_t y = first[1]; y < last[1]; ++y) {
        const int32_t* row =
            &codes[points.first_code + (z * points.counts[1] + y) * points.counts[2]];
        for (size_t x = 0; x < last[2]; history.see(row[x++])) {
          if (x >= first[2])
            counts_[history.context()][multilevel::token_of(row[x]).symbol] += weight;
        }
      }
    }
  }

  std::vector<double> points_;  // that each pass stands for
  multilevel::Plan plan_;
  std::vector<multilevel::History> histories_;
  std::array<std::array<double, multilevel::kSymbols>, multilevel::kContexts> counts_{};
  double patches_ = 0;
};

}  // namespace

double portable_log2(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent) * std::numbers::sqrt2;
  const double t = (fraction - 1) / (fraction + 1);
  const double series = t * (1 + t * t * (1.0 / 3 + t * t * (1.0 / 5 + t * t / 7)));
  return exponent - 0.5 + 2 * std::numbers::log2e * series;
}

double sample_multilevel(Type type, const multilevel::Plan& plan, const multilevel::Bounds& bounds,
                         Bytes block, size_t points) {
  // The passes before these hold under 1% of the points but may take most bits, and are coded
  // whole.
  constexpr uint32_t kFinePasses = 7;
  constexpr size_t kBoxPoints = 1000;
  const size_t first_fine = plan.pass_count - std::min(plan.pass_count - 1, kFinePasses);
  const Axes spacing = as_stored(plan, multilevel::points_of(plan, first_fine - 1).spacing);
  multilevel::Plan coarse = plan;
  const std::vector<std::byte> coarse_values =
      coarse_part(coarse, first_fine, spacing, block, width_of(type));
  const size_t coarse_bytes = multilevel::encode(type, coarse, bounds, coarse_values, {}, 1);
  const size_t state_bytes =
      (multilevel::segments_for(plan.count).count - 1) * multilevel::kLanes * sizeof(uint32_t);

  const Boxes boxes(block, width_of(type), plan.shape, spacing, kBoxPoints, 1);
  const size_t count = divide_up(points, volume(boxes.lengths()));
  SymbolTally tally(plan, boxes.lengths(), first_fine);
  std::vector<std::byte> box(boxes.bytes());
  for (const Axes& corner : boxes.corners(count)) {
    boxes.copy(corner, box.data());
    if (type == Type::f32) tally.add<float>(bounds, box);
    if (type == Type::f64) tally.add<double>(bounds, box);
  }
  const auto patch_bytes = static_cast<double>(sizeof(uint32_t) + width_of(type));
  return static_cast<double>(coarse_bytes + state_bytes) +
         (tally.code_bits() / 8 + tally.patches() * plan.count * patch_bytes) /
             static_cast<double>(count);
}

// zfp codes each cell by itself, so the boxes can be stacked into one array.
double sample_zfp(const zfp::Request& request, Bytes block, size_t points) {
  constexpr size_t kBoxPoints = 256;
  const size_t width = width_of(request.type);
  const Axes shape =
      multilevel::make_plan(request.type, block, request.shape, {.absolute = 1}).shape;
  const Boxes boxes(block, width, shape, {4, 4, 4}, kBoxPoints, 0);
  const size_t count = divide_up(points, volume(boxes.lengths()));
  std::vector<std::byte> stack(count * boxes.bytes());
  const std::vector<Axes> corners = boxes.corners(count);
  for (size_t i = 0; i < count; ++i) boxes.copy(corners[i], &stack[i * boxes.bytes()]);
  std::vector<uint64_t> lengths(boxes.lengths().begin(), boxes.lengths().end());
  while (lengths.size() > 1 && lengths.front() == 1) lengths.erase(lengths.begin());
  lengths.front() *= count;
  const size_t bytes = zfp::encode({request.type, lengths, request.bounds}, stack, {}, 1).bytes;
  return static_cast<double>(bytes) * static_cast<double>(block.size()) /
         static_cast<double>(stack.size());
}

}  // namespace sluice
