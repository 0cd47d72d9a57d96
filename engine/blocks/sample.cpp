#include "engine/blocks/sample.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/multilevel/boxes.h"
#include "engine/multilevel/codec.h"
#include "engine/multilevel/sweep.h"
#include "engine/multilevel/symbols.h"

namespace sluice {
namespace {

using multilevel::Axes;
using multilevel::Box;
using multilevel::Boxes;
using multilevel::index_in;
using multilevel::kAxes;
using multilevel::volume;

constexpr uint32_t kFinePasses = 6;

// From the order in which the axes are coded to that in which they lie.
Axes as_stored(const multilevel::Plan& plan, Axes axes) {
  std::rotate(axes.begin() + plan.inner, axes.begin() + multilevel::kInner, axes.end());
  return axes;
}

Axes as_coded(const multilevel::Plan& plan, Axes axes) {
  std::rotate(axes.begin() + plan.inner, axes.begin() + plan.inner + 1, axes.end());
  return axes;
}

// Every `spacing`th value along each axis, which the passes before the fine ones code. They are
// under 2% of the points but may take most bits, and so are coded whole.
class CoarsePart {
 public:
  CoarsePart(Type type, multilevel::Plan plan, const multilevel::Bounds& bounds, Bytes block)
      : width_(width_of(type)),
        passes_(plan.pass_count - std::min(plan.pass_count - 1, kFinePasses)),
        spacing_(as_stored(plan, multilevel::points_of(plan, passes_ - 1).spacing)) {
    for (size_t k = 0; k < kAxes; ++k) shape_[k] = divide_up(plan.shape[k], spacing_[k]);
    std::vector<std::byte> values(volume(shape_) * width_);
    std::byte* out = values.data();
    for (size_t z = 0; z < plan.shape[0]; z += spacing_[0]) {
      for (size_t y = 0; y < plan.shape[1]; y += spacing_[1]) {
        const size_t row = index_in(plan.shape, z, y, 0);
        const size_t end = std::min<size_t>(row + plan.shape[2], plan.count);
        for (size_t at = row; at < end; at += spacing_[2]) {
          out = width_ == 4 ? put(out, load<uint32_t>(&block[4 * at]))
                            : put(out, load<uint64_t>(&block[8 * at]));
        }
      }
    }
    values.resize(out - values.data());
    plan.shape = shape_;
    plan.count = values.size() / width_;
    plan.pass_count = passes_;
    // With more bits than these, errors are even over the step, as a box's own would be.
    std::vector<std::byte> payload(plan.count / 2);
    bytes_ = multilevel::encode(type, plan, bounds, values, payload, 1);
    if (bytes_ == 0 || bytes_ > payload.size()) return;
    multilevel::decode(type, std::span(payload).first(bytes_), values, 1);
    decoded_ = std::move(values);
  }

  [[nodiscard]] size_t passes() const { return passes_; }
  [[nodiscard]] const Axes& spacing() const { return spacing_; }
  [[nodiscard]] size_t bytes() const { return bytes_; }
  [[nodiscard]] bool pins() const { return !decoded_.empty(); }

  // Gives a box the coarse values that the block's fine passes would start from.
  void pin(const Box& box, MutableBytes values) const {
    const auto coarse = [&](size_t k, size_t at) { return (box.corner[k] + at) / spacing_[k]; };
    for (size_t z = 0; z < box.lengths[0]; z += spacing_[0]) {
      for (size_t y = 0; y < box.lengths[1]; y += spacing_[1]) {
        for (size_t x = 0; x < box.lengths[2]; x += spacing_[2]) {
          const size_t from = index_in(shape_, coarse(0, z), coarse(1, y), coarse(2, x));
          std::copy_n(&decoded_[from * width_], width_,
                      &values[index_in(box.lengths, z, y, x) * width_]);
        }
      }
    }
  }

 private:
  size_t width_;
  size_t passes_;
  Axes spacing_;
  Axes shape_{};
  size_t bytes_ = 0;
  std::vector<std::byte> decoded_;
};

// Counts the symbols of boxes as if they were the block's.
template <class Real>
class SymbolTally {
 public:
  SymbolTally(const multilevel::Plan& block, const multilevel::Bounds& bounds,
              const CoarsePart& coarse)
      : block_(block),
        bounds_(bounds),
        coarse_(coarse),
        passes_(block.pass_count - coarse.passes()) {}

  void add(const Box& box, Bytes original, Distortion* distortion) {
    values_.assign(original.begin(), original.end());
    if (coarse_.pins()) coarse_.pin(box, values_);
    plan_box(box);
    codes_.resize(size_t{2} * plan_.count);
    room_.resize(multilevel::sweep_room(multilevel::Lattice(plan_)));
    multilevel::sweep_to_codes(plan_, bounds_, values_, codes_.data(), room_.data(), plan_.count,
                               patches_, workers_);
    patched_ += box.weight * static_cast<double>(std::ranges::count_if(patches_, std::identity()));
    seen_ += 1.0 * box.weight * plan_.count;
    for (size_t pass = 0; pass < plan_.pass_count; ++pass) {
      if (pass_in_block_[pass] >= coarse_.passes()) count_pass(box, pass);
    }
    if (distortion != nullptr) measure(box, original, *distortion);
  }

  // Of the block's fine passes and patches.
  [[nodiscard]] double bytes() const {
    double bits = 0;
    for (size_t context = 0; context < multilevel::kContexts; ++context) {
      std::array<double, multilevel::kSymbols> counts{};
      for (size_t i = 0; i < passes_.size(); ++i) {
        const double points = multilevel::points_of(block_, coarse_.passes() + i).size();
        const double scale = points / std::max(passes_[i].points, 1.0);
        for (size_t k = 0; k < counts.size(); ++k)
          counts[k] += scale * passes_[i].counts[context][k];
      }
      bits += bits_of(counts);
    }
    return bits / 8 + patched_ / seen_ * block_.count * (sizeof(uint32_t) + sizeof(Real));
  }

 private:
  struct PassTally {
    std::array<std::array<float, multilevel::kSymbols>, multilevel::kContexts> counts{};
    double points = 0;
    multilevel::History history;
  };

  static double bits_of(std::span<const double> counts) {
    double bits = 0;
    double total = 0;
    for (uint32_t symbol = 0; symbol < counts.size(); ++symbol) {
      if (counts[symbol] == 0) continue;
      total += counts[symbol];
      bits += counts[symbol] * (multilevel::raw_bits_of(symbol) - portable_log2(counts[symbol]));
    }
    return total > 0 ? bits + total * portable_log2(total) : 0;
  }

  // A box takes the finest of the block's passes along each axis.
  void plan_box(const Box& box) {
    constexpr uint8_t kPinningShare = multilevel::kWhole / 8;
    plan_ = block_;
    plan_.shape = box.lengths;
    plan_.count = volume(box.lengths);
    Axes left = multilevel::Lattice(plan_).lengths;
    for (uint32_t& levels : left) levels = multilevel::levels_of(levels);
    size_t next = plan_.pass_count = left[0] + left[1] + left[2];
    for (size_t pass = block_.pass_count; pass-- > 0;) {
      if (left[block_.passes[pass].axis] == 0) continue;
      --left[block_.passes[pass].axis];
      pass_in_block_[--next] = pass;
      plan_.passes[next] = block_.passes[pass];
      if (pass < coarse_.passes() && coarse_.pins()) plan_.passes[next].share = kPinningShare;
    }
    const auto first = load<BitsOf<Real>>(values_.data());
    if (!multilevel::Promise<Real>(bounds_, plan_).is_masked(first)) {
      plan_.origin = std::bit_cast<Real>(first);
    }
  }

  // A point at a cut lacks a neighbour that it has in the block, so the inner points of its line
  // stand for it. Those at the block's own ends are predicted as badly there, and count.
  void count_pass(const Box& box, size_t pass) {
    const multilevel::PassPoints points = multilevel::points_of(plan_, pass);
    const Axes at_end = as_coded(plan_, box.at_end);
    Axes last = points.counts;
    for (size_t k = 0; k < kAxes; ++k) {
      if (k != points.axis && at_end[k] == 0) --last[k];
    }
    const uint32_t length = last[points.axis];
    weights_.assign(length, box.weight);
    if (length >= 4) {
      const uint32_t inner_end = points.known - 2;
      const bool cut_before = as_coded(plan_, box.corner)[points.axis] > 0;
      const bool cut_after = at_end[points.axis] == 0;
      const float cuts = (cut_before ? 1.0F : 0.0F) + (cut_after ? 1.0F : 0.0F);
      std::fill(&weights_[1], &weights_[inner_end],
                box.weight * (1 + cuts / static_cast<float>(inner_end - 1)));
      if (cut_before) weights_.front() = 0;
      if (cut_after) weights_.back() = 0;
    }
    PassTally& tally = passes_[pass_in_block_[pass] - coarse_.passes()];
    tally.points += box.weight * static_cast<double>(volume(last));
    for (size_t z = 0; z < last[0]; ++z) {
      for (size_t y = 0; y < last[1]; ++y) {
        const int32_t* row = &codes_[points.first_code + index_in(points.counts, z, y, 0)];
        if (points.axis == multilevel::kInner) {
          count_row({row, last[2]}, weights_.data(), 1, tally);
        } else {
          count_row({row, last[2]}, &weights_[points.axis == 0 ? z : y], 0, tally);
        }
      }
    }
  }

  static void count_row(std::span<const int32_t> codes, const float* weight, size_t weight_stride,
                        PassTally& tally) {
    multilevel::History history = tally.history;
    // The block's rows are longer, and seldom begin just where marks do.
    history.after_mark = codes.front() >= multilevel::kFirstMark;
    for (const int32_t code : codes) {
      if (*weight > 0) {
        tally.counts[history.context()][multilevel::token_of(code).symbol] += *weight;
        history.see(code);
      }
      weight += weight_stride;
    }
    tally.history = history;
  }

  void measure(const Box& box, Bytes original, Distortion& distortion) {
    constexpr Type kType = sizeof(Real) == 4 ? Type::f32 : Type::f64;
    multilevel::sweep_to_values(plan_, codes_.data(), values_, room_.data(), workers_);
    for (const size_t at : patches_) {
      std::copy_n(&original[at * sizeof(Real)], sizeof(Real), &values_[at * sizeof(Real)]);
    }
    const ValueReader before(kType, bounds_.fill, original);
    const ValueReader after(kType, bounds_.fill, values_);
    for (size_t z = 0; z < box.owned[0]; ++z) {
      for (size_t y = 0; y < box.owned[1]; ++y) {
        const size_t row = index_in(box.lengths, z, y, 0);
        distortion.add(before, after, row, row + box.owned[2], box.weight);
      }
    }
  }

  const multilevel::Plan& block_;
  const multilevel::Bounds& bounds_;
  const CoarsePart& coarse_;
  std::vector<PassTally> passes_;  // the block's fine ones
  double patched_ = 0;
  double seen_ = 0;

  // Of the box at hand.
  multilevel::Plan plan_;
  std::array<size_t, multilevel::kMostPasses> pass_in_block_{};
  std::vector<std::byte> values_;
  std::vector<int32_t> codes_;
  std::vector<Real> room_;
  std::vector<uint32_t> patches_;
  std::vector<float> weights_;
  Workers workers_{1};
};

template <class Real>
double fine_bytes(const multilevel::Plan& plan, const multilevel::Bounds& bounds, Bytes block,
                  const CoarsePart& coarse, size_t points, Distortion* distortion) {
  constexpr size_t kBoxPoints = 1000;
  // With four new points in a line, two have all the neighbours that they have in the block.
  Axes pitch = coarse.spacing();
  for (uint32_t& side : pitch) side *= 4;
  const Boxes boxes(block, sizeof(Real), plan.shape, pitch, kBoxPoints, true);
  SymbolTally<Real> tally(plan, bounds, coarse);
  std::vector<std::byte> values;
  for (const Box& box : boxes.choose(points, bounds, true)) {
    values.clear();
    boxes.append(box, values);
    tally.add(box, values, distortion);
  }
  return tally.bytes();
}

// The boxes are of one size.
std::vector<std::byte> stack_along(size_t axis, const Boxes& boxes, std::span<const Box> chosen) {
  const Axes& sides = chosen.front().lengths;
  std::vector<std::byte> stack;
  for (uint32_t z = 0; z < (axis > 0 ? sides[0] : 1); ++z) {
    for (uint32_t y = 0; y < (axis > 1 ? sides[1] : 1); ++y) {
      for (Box slice : chosen) {
        slice.corner[0] += z;
        slice.corner[1] += y;
        std::fill_n(slice.lengths.begin(), axis, 1);
        boxes.append(slice, stack);
      }
    }
  }
  return stack;
}

}  // namespace

double portable_log2(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent) * std::numbers::sqrt2;
  const double t = (fraction - 1) / (fraction + 1);
  const double series = t * (1 + t * t * (1.0 / 3 + t * t * (1.0 / 5 + t * t / 7)));
  return exponent - 0.5 + 2 * std::numbers::log2e * series;
}

std::vector<Bytes> blocks_of(const Coding& coding, Bytes values) {
  std::vector<Bytes> blocks;
  for (Bytes rest = values; !rest.empty(); rest = rest.subspan(blocks.back().size())) {
    blocks.push_back(rest.first(chunk_bytes_for(coding, rest.size())));
  }
  return blocks;
}

// A sample's error depends on its size, and not on its share. Boxes of zfp are smaller, and so
// more. A small array costs little to sample well.
size_t points_to_sample(Codec codec, Type type, size_t message_bytes) {
  const size_t count = message_bytes / width_of(type);
  if (codec == Codec::zfp) return std::clamp<size_t>(count / 200, 1 << 16, 1 << 20);
  if (message_bytes <= size_t{16} << 20) return std::min<size_t>(count / 2, 1 << 18);
  return std::clamp<size_t>(count / 200, 1 << 17, 1 << 20);
}

double sample_multilevel(Type type, const multilevel::Plan& plan, const multilevel::Bounds& bounds,
                         Bytes block, size_t points, Distortion* distortion) {
  const CoarsePart coarse(type, plan, bounds, block);
  if (coarse.bytes() == 0) return static_cast<double>(block.size());
  const size_t state_bytes =
      (multilevel::segments_for(plan.count).count - 1) * multilevel::kLanes * sizeof(uint32_t);
  const auto fine = type == Type::f32 ? fine_bytes<float> : fine_bytes<double>;
  return static_cast<double>(coarse.bytes() + state_bytes) +
         fine(plan, bounds, block, coarse, points, distortion);
}

// zfp codes each cell by itself, so the boxes can be stacked into one array.
double sample_zfp(const zfp::Request& request, Bytes block, size_t points, Distortion* distortion) {
  constexpr size_t kBoxPoints = 256;
  constexpr uint32_t kCell = 4;
  const Axes shape =
      multilevel::make_plan(request.type, block, request.shape, {.absolute = 1}).shape;
  const Boxes boxes(block, width_of(request.type), shape, {kCell, kCell, kCell}, kBoxPoints, false);
  const std::vector<Box> chosen = boxes.choose(
      points, {request.bounds.absolute, request.bounds.pwrel, request.bounds.fill}, false);
  const Axes& sides = chosen.front().lengths;
  // Along an axis of whole cells, so that no cell holds parts of two boxes.
  const size_t axis = sides[0] % kCell == 0 ? 0 : sides[1] % kCell == 0 ? 1 : 2;
  const std::vector<std::byte> stack = stack_along(axis, boxes, chosen);
  double scale = static_cast<double>(block.size()) / static_cast<double>(stack.size());
  // zfp pads a cut cell with copies. One or two layers then cost their share, but three cost four.
  for (size_t k = 0; k < kAxes; ++k) {
    if (sides[k] < boxes.shape()[k] && shape[k] % kCell == 3) scale *= 1 + 1.0 / shape[k];
  }
  std::vector<uint64_t> lengths(sides.begin(), sides.end());
  lengths[axis] *= chosen.size();
  while (lengths.size() > 1 && lengths.front() == 1) lengths.erase(lengths.begin());
  zfp::Request stacked{request.type, lengths, request.bounds};
  if (request.budget) stacked.budget = static_cast<double>(*request.budget) / scale;
  std::vector<std::byte> payload(distortion != nullptr ? stack.size() : 0);
  const size_t bytes = zfp::encode(stacked, stack, payload, 1).bytes;
  if (bytes <= payload.size() && distortion != nullptr) {
    std::vector<std::byte> decoded(stack.size());
    zfp::decode(request.type, std::span(payload).first(bytes), decoded, 1);
    distortion->add(request.type, request.bounds.fill, stack, decoded);
  }
  return static_cast<double>(bytes) * scale;
}

}  // namespace sluice
