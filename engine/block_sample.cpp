#include "engine/block_sample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/multilevel/sweep.h"
#include "engine/multilevel/symbols.h"

namespace sluice {
namespace {

using multilevel::Axes;
using multilevel::kAxes;

constexpr size_t volume(const Axes& lengths) {
  return size_t{lengths[0]} * lengths[1] * lengths[2];
}

// Boxes of one size, spread evenly over the whole planes or rows of an array.
class Boxes {
 public:
  // Each side is a power of two and `extra`, or else as long as the array.
  Boxes(Bytes values, size_t width, const Axes& shape, size_t least_points, uint32_t extra)
      : values_(values), width_(width), shape_(shape) {
    const size_t slowest = shape[0] > 1 ? 0 : shape[1] > 1 ? 1 : 2;
    const size_t slice = volume(shape) / shape[slowest];
    shape_[slowest] = values.size() / width / slice;
    for (Axes before{}; volume(lengths_) < least_points && before != lengths_;) {
      before = lengths_;
      for (size_t k = kAxes; k-- > 0 && volume(lengths_) < least_points;) {
        if (lengths_[k] == shape_[k]) continue;
        pitch_[k] *= 2;
        lengths_[k] = std::min(pitch_[k] + extra, shape_[k]);
      }
    }
  }

  [[nodiscard]] const Axes& lengths() const { return lengths_; }
  [[nodiscard]] size_t bytes() const { return volume(lengths_) * width_; }

  // Steps by the inverse powers of the plastic number keep the boxes apart along the faster axes.
  void copy(size_t index, size_t count, std::byte* out) const {
    const auto turn = static_cast<uint32_t>(index + 1);
    std::array<uint64_t, kAxes> parts{((2 * index + 1) << 31) / count, turn * 0x91e1'0da5U,
                                      turn * 0xc13f'a9a9U};
    std::swap(parts[0], parts[shape_[0] > lengths_[0] ? 0 : shape_[1] > lengths_[1] ? 1 : 2]);
    Axes corner;
    for (size_t k = 0; k < kAxes; ++k) {
      const uint64_t place = (parts[k] * shape_[k] >> 32) / pitch_[k] * pitch_[k];
      corner[k] = std::min<uint64_t>(place, shape_[k] - lengths_[k]);
    }
    for (size_t z = corner[0]; z < corner[0] + lengths_[0]; ++z) {
      for (size_t y = corner[1]; y < corner[1] + lengths_[1]; ++y) {
        const size_t first = (z * shape_[1] + y) * shape_[2] + corner[2];
        out = std::copy_n(&values_[first * width_], lengths_[2] * width_, out);
      }
    }
  }

 private:
  Bytes values_;
  size_t width_;
  Axes shape_;
  Axes pitch_{1, 1, 1};
  Axes lengths_{1, 1, 1};
};

// Counts the symbols of boxes as if they were the block's, which has far fewer coarse points.
class SymbolTally {
 public:
  // A box takes the finest of the block's passes along each axis.
  SymbolTally(const multilevel::Plan& block, const Axes& lengths) : plan_(block) {
    plan_.shape = lengths;
    plan_.count = volume(lengths);
    plan_.pass_count = 0;
    Axes left = multilevel::Lattice(plan_).lengths;
    for (uint32_t& levels : left) levels = multilevel::levels_of(levels);
    for (size_t pass = block.pass_count; pass-- > 0;) {
      const size_t axis = block.passes[pass].axis;
      const double points = multilevel::points_of(block, pass).size();
      if (left[axis] == 0) {
        if (!points_.empty()) points_.back() += points;
        continue;
      }
      --left[axis];
      plan_.passes[plan_.pass_count++] = block.passes[pass];
      points_.push_back(points);
    }
    std::reverse(plan_.passes.begin(), plan_.passes.begin() + plan_.pass_count);
    std::ranges::reverse(points_);
    histories_.resize(points_.size());
  }

  template <class Real>
  void add(const multilevel::Bounds& bounds, Bytes box) {
    std::vector<int32_t> codes(2 * plan_.count);
    std::vector<Real> room(multilevel::sweep_room(multilevel::Lattice(plan_)));
    std::vector<uint32_t> patches;
    Workers workers(1);
    if (const auto first = load<BitsOf<Real>>(box.data());
        !multilevel::Promise<Real>(bounds, plan_).is_masked(first)) {
      plan_.origin = std::bit_cast<Real>(first);
    }
    multilevel::sweep_to_codes(plan_, bounds, box, codes.data(), room.data(), plan_.count, patches,
                               workers);
    patches_ += static_cast<double>(patches.size()) / plan_.count;
    for (size_t pass = 0; pass < plan_.pass_count; ++pass) count_pass(pass, codes);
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
  // Points at a box's ends are predicted worse than most in the block, and are left out.
  void count_pass(size_t pass, const std::vector<int32_t>& codes) {
    const multilevel::PassPoints points = multilevel::points_of(plan_, pass);
    const uint32_t length = points.counts[points.axis];
    const uint32_t skipped = length >= 4 ? 1 : 0;
    const uint32_t counted = points.size() / length * (length - 2 * skipped);
    const double weight = points_[pass] / counted;
    multilevel::History& history = histories_[pass];
    const int32_t* code = &codes[points.first_code];
    Axes at;
    for (at[0] = 0; at[0] < points.counts[0]; ++at[0]) {
      for (at[1] = 0; at[1] < points.counts[1]; ++at[1]) {
        for (at[2] = 0; at[2] < points.counts[2]; ++at[2], ++code) {
          if (at[points.axis] < skipped || at[points.axis] + skipped >= length) continue;
          counts_[history.context()][multilevel::token_of(*code).symbol] += weight;
          history.see(*code);
        }
      }
    }
  }

  multilevel::Plan plan_;
  std::vector<double> points_;  // that each pass stands for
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
  constexpr size_t kBoxPoints = 1000;
  constexpr double kFixedBytes = 400;  // the plan, the model and the coders' states
  const Boxes boxes(block, width_of(type), plan.shape, kBoxPoints, 1);
  const size_t count = divide_up(points, volume(boxes.lengths()));
  SymbolTally tally(plan, boxes.lengths());
  std::vector<std::byte> box(boxes.bytes());
  for (size_t i = 0; i < count; ++i) {
    boxes.copy(i, count, box.data());
    if (type == Type::f32) tally.add<float>(bounds, box);
    if (type == Type::f64) tally.add<double>(bounds, box);
  }
  const auto patch_bytes = static_cast<double>(sizeof(uint32_t) + width_of(type));
  return kFixedBytes + (tally.code_bits() / 8 + tally.patches() * plan.count * patch_bytes) /
                           static_cast<double>(count);
}

// zfp codes each cell by itself, so the boxes can be stacked into one array.
double sample_zfp(const zfp::Request& request, Bytes block, size_t points) {
  constexpr size_t kBoxPoints = 256;
  const size_t width = width_of(request.type);
  const Axes shape =
      multilevel::make_plan(request.type, block, request.shape, {.absolute = 1}).shape;
  const Boxes boxes(block, width, shape, kBoxPoints, 0);
  const size_t count = divide_up(points, volume(boxes.lengths()));
  std::vector<std::byte> stack(count * boxes.bytes());
  for (size_t i = 0; i < count; ++i) boxes.copy(i, count, &stack[i * boxes.bytes()]);
  std::vector<uint64_t> lengths(boxes.lengths().begin(), boxes.lengths().end());
  while (lengths.size() > 1 && lengths.front() == 1) lengths.erase(lengths.begin());
  lengths.front() *= count;
  const size_t bytes = zfp::encode({request.type, lengths, request.bounds}, stack, {}, 1).bytes;
  return static_cast<double>(bytes) * static_cast<double>(block.size()) /
         static_cast<double>(stack.size());
}

}  // namespace sluice
