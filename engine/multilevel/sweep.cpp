#include "engine/multilevel/sweep.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "engine/vectorised.h"

namespace sluice::multilevel {
namespace {

constexpr uint32_t kStrip = 512;
constexpr size_t kPointsWorthATask = 16384;

// Consecutive points of one row of a pass.
struct Strip {
  uint32_t length;
  uint32_t first_code;
  uint32_t position;  // of the first, among the block's values
  uint32_t stride;
};

// The points that are known so far. Each row has a place of its own, and is dense along the inner
// axis; a pass along that axis moves the rows to the other of two arrays.
template <class Real>
struct KnownRows {
  Real* values;
  size_t row_length;
  size_t rows_in_plane;

  [[nodiscard]] Real* row(const Axes& place) const {
    return values + (place[0] * rows_in_plane + place[1]) * row_length;
  }
};

template <class Real>
void interpolate(const Stencil<Real> stencil, const std::array<const Real*, 4> from, size_t length,
                 Real* __restrict out) {
  for (size_t i = 0; i < length; ++i)
    out[i] = stencil(from[0][i], from[1][i], from[2][i], from[3][i]);
}

// `Side` encodes or decodes: it turns a strip's predictions into the rebuilt values.
template <class Real, class Steps, class Side>
struct PassSweep {
  Side& side;
  Pass pass;
  Steps steps;
  Lattice lattice;
  PassPoints points;
  KnownRows<Real> before;
  KnownRows<Real> after;  // without values in the last pass

  [[nodiscard]] uint32_t strips_in_row() const { return divide_up(points.counts[kInner], kStrip); }
  [[nodiscard]] uint32_t strips() const {
    return points.counts[0] * points.counts[1] * strips_in_row();
  }

  void run(uint32_t first, uint32_t last, bool odd_rows) const {
    const uint32_t row = first / strips_in_row();
    Axes at{row / points.counts[1], row % points.counts[1], first % strips_in_row() * kStrip};
    for (uint32_t strip = first; strip < last; ++strip) {
      if (is_odd(at) == odd_rows) run_strip(at);
      if ((at[kInner] += kStrip) < points.counts[kInner]) continue;
      at = at[1] + 1 < points.counts[1] ? Axes{at[0], at[1] + 1, 0} : Axes{at[0] + 1, 0, 0};
    }
  }

 private:
  [[nodiscard]] bool is_odd(const Axes& at) const {
    return pass.across_weight != 0 && at[pass.across] % 2 != 0;
  }

  void run_strip(const Axes& at) const {
    const Axes place{points.place(0, at[0]), points.place(1, at[1]), points.place(2, at[2])};
    const Axes& strides = lattice.strides;
    const Strip strip{
        std::min(kStrip, points.counts[kInner] - at[kInner]),
        points.first_code + (at[0] * points.counts[1] + at[1]) * points.counts[2] + at[2],
        place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2],
        (pass.axis == kInner ? 2 : 1) * points.spacing[kInner] * strides[kInner]};
    std::array<Real, kStrip> own;
    const bool in_place = pass.axis != kInner && after.values != nullptr;
    Real* values = in_place ? after.row(place) + at[kInner] : own.data();
    if (pass.axis == kInner) {
      predict_along(before.row(place), at[kInner], strip.length, values);
    } else {
      predict_between(place, at, strip.length, values);
    }
    if (is_odd(at)) add_across(at, strip, values);
    side(steps, strip, values);
    if (pass.axis == kInner && after.values != nullptr) weave(place, at[kInner], strip, values);
  }

  void predict_between(Axes place, const Axes& at, uint32_t length, Real* out) const {
    const Stencil<Real> stencil(at[pass.axis], points.known, pass.curve);
    std::array<const Real*, 4> rows;
    for (size_t k = 0; k < rows.size(); ++k) {
      place[pass.axis] = 2 * stencil.points[k] * points.spacing[pass.axis];
      rows[k] = before.row(place) + at[kInner];
    }
    interpolate(stencil, rows, length, out);
  }

  void predict_along(const Real* row, uint32_t first, uint32_t length, Real* out) const {
    for (uint32_t j = first, end = first + length; j < end;) {
      const Stencil<Real> stencil(j, points.known, pass.curve);
      const auto& [a, b, c, d] = stencil.points;
      if (j == 0 || j + 2 >= points.known) {
        out[j++ - first] = stencil(row[a], row[b], row[c], row[d]);
        continue;
      }
      const uint32_t inside = std::min(end, points.known - 2) - j;
      interpolate(stencil, {row + a, row + b, row + c, row + d}, inside, out + (j - first));
      j += inside;
    }
  }

  void add_across(const Axes& at, const Strip& strip, Real* __restrict values) const {
    const size_t distance = points.counts[2] * (pass.across == 0 ? points.counts[1] : 1);
    const int32_t* earlier = side.codes + strip.first_code - distance;
    const bool last = at[pass.across] + 1 == points.counts[pass.across];
    const int32_t* later = last ? earlier : earlier + 2 * distance;
    const Real weight = steps.across;
    for (size_t i = 0; i < strip.length; ++i) {
      values[i] += static_cast<Real>(steps_of(earlier[i]) + steps_of(later[i])) * weight;
    }
  }

  void weave(const Axes& place, uint32_t first, const Strip& strip, const Real* fresh) const {
    const Real* __restrict known = before.row(place) + first;
    Real* __restrict out = after.row(place) + 2 * first;
    const size_t length = strip.length;
    for (size_t i = 0; i < length; ++i) {
      out[2 * i] = known[i];
      out[2 * i + 1] = fresh[i];
    }
    if (2 * (first + length) + 1 == after.row_length) out[2 * length] = known[length];
  }
};

template <class Real, class Steps, class Side>
void sweep_with(const Plan& plan, Side& side, Real* room, Workers& workers) {
  const Lattice lattice(plan);
  std::array<Real*, 2> arrays{room, room + lattice.points()};
  if (levels_of(lattice.lengths[kInner]) % 2 != 0) std::swap(arrays[0], arrays[1]);
  KnownRows<Real> known{arrays[0], 1, lattice.lengths[1]};
  known.values[0] = static_cast<Real>(plan.origin);
  for (size_t index = 0; index < plan.pass_count && !side.gives_up(); ++index) {
    const Pass& pass = plan.passes[index];
    PassSweep<Real, Steps, Side> sweep{side,  pass, {plan, pass}, lattice, points_of(plan, index),
                                       known, known};
    if (pass.axis == kInner) {
      sweep.after.values = known.values == arrays[0] ? arrays[1] : arrays[0];
      sweep.after.row_length += sweep.points.counts[kInner];
    }
    known = sweep.after;
    if (index + 1 == plan.pass_count) sweep.after.values = nullptr;
    const size_t tasks = divide_up(sweep.points.size(), kPointsWorthATask);
    for (const bool odd_rows : {false, true}) {
      if (odd_rows && pass.across_weight == 0) break;
      workers.share(sweep.strips(), tasks, [&](size_t first, size_t last) {
        vectorised([&] { sweep.run(first, last, odd_rows); });
      });
    }
  }
}

template <class Real, class Side>
void sweep(const Plan& plan, Side& side, Real* room, Workers& workers) {
  if (plan.knee > 0) return sweep_with<Real, TaperedSteps<Real>>(plan, side, room, workers);
  sweep_with<Real, EvenSteps<Real>>(plan, side, room, workers);
}

// Points past the block's end take their prediction.
uint32_t present_in(const Strip& strip, uint32_t count) {
  if (strip.position + size_t{strip.length - 1} * strip.stride < count) return strip.length;
  return strip.position < count ? divide_up(count - strip.position, strip.stride) : 0;
}

// Constant strides let compilers use vectors.
template <class Work>
void with_stride(size_t stride, Work work) {
  if (stride == 1) return work(std::integral_constant<size_t, 1>());
  if (stride == 2) return work(std::integral_constant<size_t, 2>());
  work(stride);
}

template <class Real>
class Encoding {
 public:
  int32_t* codes;

  Encoding(const Plan& plan, const Bounds& bounds, Bytes block, int32_t* out, size_t most_patches,
           std::vector<uint32_t>& patches)
      : codes(out),
        promise_(bounds, plan),
        block_(block.data()),
        count_(plan.count),
        most_patches_(most_patches),
        patches_(patches) {}

  [[nodiscard]] bool gives_up() const { return patches_.size() > most_patches_; }

  template <class Steps>
  void operator()(const Steps steps, const Strip& strip, Real* __restrict values) {
    const size_t present = present_in(strip, count_);
    int32_t* __restrict out = codes + strip.first_code;
    std::fill(out + present, out + strip.length, 0);
    std::array<Real, kStrip> originals;
    with_stride(strip.stride, [&](auto stride) {
      for (size_t i = 0; i < present; ++i) {
        originals[i] = load<Real>(block_ + (strip.position + i * stride) * sizeof(Real));
      }
    });
    const Promise<Real> promise = promise_;
    std::array<BitsOf<Real>, kStrip> failed;
    BitsOf<Real> any_failed = 0;
    for (size_t i = 0; i < present; ++i) {
      const auto coded = promise.code(steps, originals[i], values[i]);
      out[i] = coded.code;
      values[i] = coded.rebuilt;
      any_failed |= failed[i] = coded.fails;
    }
    if (std::exchange(any_failed, 0) == 0) return;
    for (size_t i = 0; i < present; ++i) {
      const int32_t mark = promise.mark_of(originals[i]);
      out[i] |= mark;
      any_failed |= failed[i] &= mark == 0;
    }
    if (any_failed != 0) patch(strip, std::span(failed).first(present));
  }

 private:
  [[gnu::noinline]] void patch(const Strip& strip, std::span<const BitsOf<Real>> failed) {
    const std::lock_guard lock(mutex_);
    for (size_t i = 0; i < failed.size() && !gives_up(); ++i) {
      if (failed[i] != 0) patches_.push_back(strip.position + i * strip.stride);
    }
  }

  Promise<Real> promise_;
  const std::byte* block_;
  uint32_t count_;
  size_t most_patches_;
  std::mutex mutex_;
  std::vector<uint32_t>& patches_;
};

template <class Real>
struct Decoding {
  const Plan& plan;
  const int32_t* codes;
  std::byte* block;

  static bool gives_up() { return false; }

  template <class Steps>
  void operator()(const Steps steps, const Strip& strip, Real* __restrict values) const {
    using Bits = BitsOf<Real>;
    const size_t present = present_in(strip, plan.count);
    const int32_t* in = codes + strip.first_code;
    std::array<Bits, kStrip> decoded;
    int32_t largest = 0;
    for (size_t i = 0; i < present; ++i) {
      values[i] = steps.advance(values[i], steps_of(in[i]));
      decoded[i] = std::bit_cast<Bits>(values[i]);
      largest = std::max(largest, in[i]);
    }
    for (int32_t code = kFirstMark; code <= largest; ++code) {
      const auto mark = static_cast<Bits>(plan.marks[code - kFirstMark]);
      for (size_t i = 0; i < present; ++i) decoded[i] = in[i] == code ? mark : decoded[i];
    }
    std::byte* out = block + size_t{strip.position} * sizeof(Real);
    with_stride(strip.stride, [&](auto stride) {
      for (size_t i = 0; i < present; ++i) put(out + i * stride * sizeof(Real), decoded[i]);
    });
  }
};

}  // namespace

size_t sweep_room(const Lattice& lattice) {
  const Axes& lengths = lattice.lengths;
  return lattice.points() + lengths[0] * lengths[1] * divide_up(lengths[kInner], 2);
}

template <class Real>
bool sweep_to_codes(const Plan& plan, const Bounds& bounds, Bytes block, int32_t* codes, Real* room,
                    size_t most_patches, std::vector<uint32_t>& patches, Workers& workers) {
  const auto origin = std::bit_cast<BitsOf<Real>>(static_cast<Real>(plan.origin));
  patches.assign(origin == load<BitsOf<Real>>(block.data()) ? 0 : 1, 0);
  Encoding<Real> side(plan, bounds, block, codes, most_patches, patches);
  sweep(plan, side, room, workers);
  if (side.gives_up()) return false;
  std::ranges::sort(patches);
  return true;
}

template <class Real>
void sweep_to_values(const Plan& plan, const int32_t* codes, MutableBytes block, Real* room,
                     Workers& workers) {
  put(block.data(), static_cast<Real>(plan.origin));
  Decoding<Real> side{plan, codes, block.data()};
  sweep(plan, side, room, workers);
}

template bool sweep_to_codes(const Plan&, const Bounds&, Bytes, int32_t*, float*, size_t,
                             std::vector<uint32_t>&, Workers&);
template bool sweep_to_codes(const Plan&, const Bounds&, Bytes, int32_t*, double*, size_t,
                             std::vector<uint32_t>&, Workers&);
template void sweep_to_values(const Plan&, const int32_t*, MutableBytes, float*, Workers&);
template void sweep_to_values(const Plan&, const int32_t*, MutableBytes, double*, Workers&);

}  // namespace sluice::multilevel
