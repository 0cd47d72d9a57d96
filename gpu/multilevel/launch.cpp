#include "gpu/multilevel/launch.h"

#include "gpu/frames.h"

namespace sluice::gpu::ml {
namespace {

using format::Axes;

Axes dense_strides(const Axes& lengths) { return {lengths[1] * lengths[2], lengths[2], 1}; }

Axes with(Axes axes, u32 axis, u32 value) {
  axes[axis] = value;
  return axes;
}

template <class Real, class Steps>
Refinement<Real, Steps> refinement_of(const Sweep& sweep, u32 passes_after,
                                      const format::Bounds* bounds) {
  const format::Plan& plan = sweep.plan;
  const format::Pass& pass = plan.passes[plan.pass_count - 1 - passes_after];
  const format::PassPoints points = format::points_of(plan, plan.pass_count - 1 - passes_after);
  const auto seen = [&](const Axes& axes) {
    return Triple{axes[pass.across], axes[1 - pass.across], axes[format::kInner]};
  };
  const auto per_known = [&](const Axes& strides) {
    return seen(with(strides, pass.axis, 2 * strides[pass.axis]));
  };
  const Axes before = with(points.counts, pass.axis, points.known);
  const Axes after = with(points.counts, pass.axis, points.known + points.counts[pass.axis]);
  Axes value_strides = format::Lattice(plan).strides;
  for (size_t k = 0; k < format::kAxes; ++k) value_strides[k] *= points.spacing[k];

  Refinement<Real, Steps> made{
      .before = reinterpret_cast<const Real*>(sweep.known[passes_after % 2]),
      .after = reinterpret_cast<Real*>(sweep.known[1 - passes_after % 2]),
      .codes = sweep.lanes.codes + points.first_code,
      .values = reinterpret_cast<const Real*>(sweep.values),
      .patches = sweep.patches,
      .known = seen(before),
      .before_strides = seen(dense_strides(before)),
      .after_strides = per_known(dense_strides(after)),
      .code_strides = seen(dense_strides(points.counts)),
      .value_strides = per_known(value_strides),
      .after_count = after[0] * after[1] * after[2],
      .value_count = plan.count,
      .fresh = points.counts[pass.axis],
      .along_inner = pass.axis == format::kInner,
      .adds_across = pass.across_weight != 0,
      .curve = pass.curve,
      .steps = {plan, pass},
      .promise = {bounds != nullptr ? *bounds : format::Bounds{}, plan}};
  if (passes_after == 0) {
    made.after = reinterpret_cast<Real*>(sweep.values);
    made.after_strides = made.value_strides;
    made.after_count = bounds != nullptr ? 0 : plan.count;
  }
  return made;
}

// The blocks' finest passes run together, and so on backward.
template <class Real, class Steps, bool kEncodes>
void launch_passes(const Context& context, std::span<const Sweep> sweeps,
                   const format::Bounds* bounds) {
  constexpr bool kTapered = std::is_same_v<Steps, format::TaperedSteps<Real>>;
  for (u32 passes_after = format::kMostPasses; passes_after-- > 0;) {
    Launch<PassJob<Real, Steps, kEncodes>> launch;
    for (const Sweep& sweep : sweeps) {
      if (passes_after >= sweep.plan.pass_count || (sweep.plan.knee > 0) != kTapered) continue;
      const auto pass = refinement_of<Real, Steps>(sweep, passes_after, bounds);
      launch.add(pass, divide_up(pass.threads(), kTeamThreads));
    }
    launch.start(context);
  }
}

template <class Real, bool kEncodes>
void launch_sweeps_as(const Context& context, std::span<const Sweep> sweeps,
                      const format::Bounds* bounds) {
  Launch<OriginJob> origins;
  for (const Sweep& sweep : sweeps) {
    const u32 passes = sweep.plan.pass_count;
    Origin origin{std::bit_cast<BitsOf<Real>>(static_cast<Real>(sweep.plan.origin)), sizeof(Real),
                  passes == 0 && !kEncodes ? sweep.values : sweep.known[1 - passes % 2]};
    if (kEncodes) {
      origin.values = sweep.values;
      origin.patches = sweep.patches;
      origin.padding = sweep.lanes.codes + sweep.codes();
      origin.padding_codes = sweep.padded_codes() - sweep.codes();
    }
    origins.add(origin, 1);
  }
  origins.start(context);
  launch_passes<Real, format::EvenSteps<Real>, kEncodes>(context, sweeps, bounds);
  launch_passes<Real, format::TaperedSteps<Real>, kEncodes>(context, sweeps, bounds);
}

}  // namespace

void copy_pieces(Context& context, std::span<const Piece> pieces) {
  if (pieces.empty()) return;
  auto* list = context.host_starts.reserve<Piece>(pieces.size());
  std::ranges::copy(pieces, list);
  runtime::launch(PiecesJob{list}, {static_cast<u32>(pieces.size()), 2 * kTeamWarps}, context.code);
}

void Checksums::add(size_t block, const void* header, const u8* frame, size_t bytes) {
  u32 start = ~0U;
  for (const u8 byte : load<std::array<u8, kOffset>>(header)) {
    start ^= byte;
    for (u32 bit = 0; bit < 8; ++bit) start = times_x(start);
  }
  const auto payload = static_cast<u32>(bytes - kFrameHeaderBytes);
  counts_[block] = divide_up(payload, kCrcSpan);
  launch_.add(Checksum{frame + kFrameHeaderBytes, payload, start, spans_[block].data()},
              counts_[block]);
}

void Checksums::start(const Context& context) const {
  launch_.start(context, kTeamWarps, sizeof(ChecksumShared));
}

u32 Checksums::of(size_t block) const {
  constexpr u32 kPastSpan = kCrcFactors.past[kCrcSpan / 4 / kCrcPiece];
  u32 total = 0;
  for (u32 i = counts_[block]; i-- > 0;) total = product(total, kPastSpan) ^ spans_[block][i];
  return ~total;
}

void Sweep::take_known(Shares& shares, size_t width) {
  for (u32 i = 0; i < known.size(); ++i) {
    const bool exists = i < plan.pass_count;
    const u32 codes_before =
        exists ? format::points_of(plan, plan.pass_count - 1 - i).first_code : 0;
    known[i] = shares.take((codes_before + 1) * width);
  }
}

void launch_sweeps(const Context& context, Type type, std::span<const Sweep> sweeps,
                   const format::Bounds* bounds) {
  const bool single = type == Type::f32;
  const auto encoder = single ? launch_sweeps_as<float, true> : launch_sweeps_as<double, true>;
  const auto decoder = single ? launch_sweeps_as<float, false> : launch_sweeps_as<double, false>;
  (bounds != nullptr ? encoder : decoder)(context, sweeps, bounds);
}

}  // namespace sluice::gpu::ml
