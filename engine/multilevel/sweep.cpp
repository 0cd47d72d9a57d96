#include "engine/multilevel/sweep.h"

#include <algorithm>
#include <utility>

#include "engine/multilevel/strip_points.h"
#include "engine/vectorised.h"

namespace sluice::multilevel {
namespace {

constexpr uint32_t kStrip = 2048;  // points; the last of a row also takes what is left
constexpr size_t kPointsWorthATask = 8192;
constexpr size_t kPointsAhead = 128;
constexpr size_t kMargin = 16;  // values around each array of known rows, for Strip::from

template <class Real>
const StripLoops<Real>& strip_loops() {
  const VectorLoops* loops = &baseline_loops();
#if defined(__x86_64__)
  if (uses_avx2()) loops = &avx2_loops();
#endif
  if constexpr (sizeof(Real) == 4) {
    return loops->f32;
  } else {
    return loops->f64;
  }
}

// The points that are known so far. Each row has a place of its own, and is dense along the inner
// axis; a pass along that axis moves the rows to the other of two arrays.
template <class Real>
struct KnownRows {
  Real* values;
  size_t row_length;
  size_t rows_in_plane;

  [[nodiscard]] size_t stride(size_t axis) const {
    return axis == 0 ? rows_in_plane * row_length : row_length;
  }
  [[nodiscard]] Real* row(size_t plane, size_t row) const {
    return values + plane * stride(0) + row * stride(1);
  }
};

template <class Real>
PassRules<Real> rules_of(const Plan& plan, size_t index) {
  const Pass& pass = plan.passes[index];
  PassRules<Real> rules{plan, pass, points_of(plan, index), {plan, pass}};
  const uint32_t count = rules.points.counts[kInner];
  for (uint32_t i = 0; pass.axis == kInner && i < std::min(count, kWidestVector); ++i) {
    const Stencil<Real> head(i, rules.points.known, pass.curve);
    const Stencil<Real> tail(count - 1 - i, rules.points.known, pass.curve);
    for (size_t k = 0; k < head.weights.size(); ++k) {
      rules.head[k][i] = head.weights[k];
      rules.tail[k][kWidestVector - 1 - i] = tail.weights[k];
    }
  }
  return rules;
}

// Cuts one pass into strips, and codes them. `Side` is Encoding or Decoding.
template <class Real, class Side>
struct PassSweep {
  const Side& side;
  const StripLoops<Real>& loops;
  Lattice lattice;
  PassRules<Real> rules;
  KnownRows<Real> before;
  KnownRows<Real> after;  // without values in the last pass
  uint32_t strips_in_row = std::max(1U, rules.points.counts[kInner] / kStrip);
  std::array<Real, 4> middle_weights = Stencil<Real>(1, 4, rules.pass.curve).weights;

  [[nodiscard]] uint32_t strips() const {
    return rules.points.counts[0] * rules.points.counts[1] * strips_in_row;
  }

  // Rows are short and far apart, so a CPU does not foresee them.
  void aim_prefetches() {
    const PassPoints& points = rules.points;
    const size_t length = points.counts[kInner];
    size_t rows = divide_up(kPointsAhead, length);
    if (rules.pass.across_weight != 0 && rules.pass.across == 1) rows *= 2;
    rows *= points.place(1, 1) - points.place(1, 0);
    const size_t along = length > 4 * kPointsAhead ? kPointsAhead : 0;
    const size_t spread = points.axis == kInner ? 2 : 1;
    if (along > 0) rows = 0;
    const size_t stride = spread * points.spacing[kInner] * lattice.strides[kInner];
    rules.block_ahead = (rows * lattice.strides[1] + along * stride) * sizeof(Real);
    rules.from_ahead = (rows * before.row_length + along) * sizeof(Real);
    rules.out_ahead = (rows * after.row_length + along * spread) * sizeof(Real);
  }

  void run(uint32_t first, uint32_t last, bool odd_rows) const {
    const uint32_t rows = rules.points.counts[1];
    const uint32_t row = first / strips_in_row;
    Axes at{row / rows, row % rows, first % strips_in_row};
    for (uint32_t strip = first; strip < last; ++strip) {
      if (is_odd(at) == odd_rows) code(strip_at(at));
      if (++at[kInner] < strips_in_row) continue;
      at[kInner] = 0;
      if (++at[1] < rows) continue;
      at[1] = 0;
      ++at[0];
    }
  }

 private:
  [[nodiscard]] bool is_odd(const Axes& at) const {
    return rules.pass.across_weight != 0 && at[rules.pass.across] % 2 != 0;
  }

  // `at` has the strip's row among the pass's, and its number in that row.
  [[nodiscard]] Strip<Real> strip_at(const Axes& at) const {
    const PassPoints& points = rules.points;
    const Axes& strides = lattice.strides;
    const uint32_t plane = points.place(0, at[0]);
    const uint32_t row = points.place(1, at[1]);
    const uint32_t spread = points.axis == kInner ? 2 : 1;
    Strip<Real> strip;
    strip.first = at[kInner] * kStrip;
    strip.length = at[kInner] + 1 < strips_in_row ? kStrip : points.counts[kInner] - strip.first;
    strip.first_code =
        points.first_code + (at[0] * points.counts[1] + at[1]) * points.counts[2] + strip.first;
    strip.position =
        plane * strides[0] + row * strides[1] + points.place(kInner, strip.first) * strides[kInner];
    strip.stride = spread * points.spacing[kInner] * strides[kInner];
    strip.out = after.values == nullptr ? nullptr : after.row(plane, row) + spread * strip.first;
    find_known(at, before.row(plane, row) + strip.first, strip);
    find_beside(at, strip);
    return strip;
  }

  void find_known(const Axes& at, const Real* own, Strip<Real>& strip) const {
    const PassPoints& points = rules.points;
    strip.weights = middle_weights;
    if (points.axis == kInner) {
      strip.from = {own - 1, own, own + 1, own + 2};
      return;
    }
    const uint32_t j = at[points.axis];
    const size_t gap = points.spacing[points.axis] * before.stride(points.axis);
    const Real* b = own - gap;
    strip.from = {j > 0 ? b - 2 * gap : b, b, j + 1 < points.known ? b + 2 * gap : b,
                  j + 2 < points.known ? b + 4 * gap : b};
    if (j > 0 && j + 2 < points.known) return;
    strip.weights = Stencil<Real>(j, points.known, rules.pass.curve).weights;
  }

  void find_beside(const Axes& at, Strip<Real>& strip) const {
    strip.earlier = strip.later = nullptr;
    if (!is_odd(at)) return;
    const Axes& counts = rules.points.counts;
    const size_t across = rules.pass.across;
    const size_t distance = counts[2] * (across == 0 ? counts[1] : 1);
    strip.earlier = side.codes + strip.first_code - distance;
    strip.later = strip.earlier + (at[across] + 1 < counts[across] ? 2 * distance : 0);
  }

  void code(const Strip<Real>& strip) const {
    const Plan& plan = rules.plan;
    // A row of odd length ends with a known value, which no new one follows.
    if (rules.points.axis == kInner && strip.out != nullptr &&
        2 * (strip.first + strip.length) + 1 == after.row_length) {
      strip.out[2 * strip.length] = strip.from[1][strip.length];
    }
    if (plan.knee > 0) return code_points(rules, TaperedSteps<Real>(plan, rules.pass), strip, side);
    const size_t last = strip.position + size_t{strip.length - 1} * strip.stride;
    if (strip.length < loops.width || last >= plan.count) {
      return code_points(rules, rules.steps, strip, side);
    }
    if constexpr (std::is_same_v<Side, Encoding<Real>>) {
      loops.encode(rules, strip, side);
    } else {
      loops.decode(rules, strip, side);
    }
  }
};

// Stops after a pass that leaves too many of `patches`, if there are any.
template <class Real, class Side>
void sweep(const Plan& plan, const Side& side, const Patches* patches, Real* room,
           Workers& workers) {
  const Lattice lattice(plan);
  std::array<Real*, 2> arrays{room + kMargin, room + lattice.points() + 2 * kMargin};
  if (levels_of(lattice.lengths[kInner]) % 2 != 0) std::swap(arrays[0], arrays[1]);
  KnownRows<Real> known{arrays[0], 1, lattice.lengths[1]};
  known.values[0] = static_cast<Real>(plan.origin);
  for (size_t index = 0; index < plan.pass_count; ++index) {
    PassSweep<Real, Side> sweep{
        side, strip_loops<Real>(), lattice, rules_of<Real>(plan, index), known, known};
    const PassPoints& points = sweep.rules.points;
    if (points.axis == kInner) {
      sweep.after.values = known.values == arrays[0] ? arrays[1] : arrays[0];
      sweep.after.row_length += points.counts[kInner];
    }
    known = sweep.after;
    sweep.aim_prefetches();
    if (index + 1 == plan.pass_count) sweep.after.values = nullptr;
    const size_t tasks = divide_up(points.size(), kPointsWorthATask);
    for (const bool odd_rows : {false, true}) {
      if (odd_rows && sweep.rules.pass.across_weight == 0) break;
      workers.share(sweep.strips(), tasks,
                    [&](size_t first, size_t last) { sweep.run(first, last, odd_rows); });
    }
    if (patches != nullptr && patches->too_many()) return;
  }
}

}  // namespace

void Patches::add(uint32_t position) {
  const std::lock_guard lock(mutex_);
  if (!too_many()) positions_.push_back(position);
}

std::vector<uint32_t> Patches::take_in_order() {
  std::ranges::sort(positions_);
  return std::move(positions_);
}

size_t sweep_room(const Lattice& lattice) {
  const Axes& lengths = lattice.lengths;
  return lattice.points() + lengths[0] * lengths[1] * divide_up(lengths[kInner], 2) + 3 * kMargin;
}

template <class Real>
bool sweep_to_codes(const Plan& plan, const Bounds& bounds, Bytes block, int32_t* codes, Real* room,
                    size_t most_patches, std::vector<uint32_t>& patches, Workers& workers) {
  Patches found(most_patches);
  const auto origin = std::bit_cast<BitsOf<Real>>(static_cast<Real>(plan.origin));
  if (origin != load<BitsOf<Real>>(block.data())) found.add(0);
  sweep(plan, Encoding<Real>{{bounds, plan}, block.data(), codes, found}, &found, room, workers);
  if (found.too_many()) return false;
  patches = found.take_in_order();
  return true;
}

template <class Real>
void sweep_to_values(const Plan& plan, const int32_t* codes, MutableBytes block, Real* room,
                     Workers& workers) {
  put(block.data(), static_cast<Real>(plan.origin));
  sweep(plan, Decoding<Real>{block.data(), codes}, nullptr, room, workers);
}

template bool sweep_to_codes(const Plan&, const Bounds&, Bytes, int32_t*, float*, size_t,
                             std::vector<uint32_t>&, Workers&);
template bool sweep_to_codes(const Plan&, const Bounds&, Bytes, int32_t*, double*, size_t,
                             std::vector<uint32_t>&, Workers&);
template void sweep_to_values(const Plan&, const int32_t*, MutableBytes, float*, Workers&);
template void sweep_to_values(const Plan&, const int32_t*, MutableBytes, double*, Workers&);

}  // namespace sluice::multilevel
