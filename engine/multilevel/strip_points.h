// Codes any strip, point by point. This defines the result; strip_vectors.h gives it sooner.
#pragma once

#include "engine/multilevel/strip.h"

namespace sluice::multilevel {

template <class Real>
Real predict_point(const PassRules<Real>& rules, const Strip<Real>& strip, uint32_t i) {
  const uint32_t j = strip.first + i;
  const auto& [a, b, c, d] = strip.from;
  const auto& w = strip.weights;
  Real predicted;
  if (rules.pass.axis == kInner && (j == 0 || j + 2 >= rules.points.known)) {
    const Stencil<Real> end(j, rules.points.known, rules.pass.curve);
    const Real* row = b - strip.first;
    predicted = end(row[end.points[0]], row[j], row[end.points[2]], row[end.points[3]]);
  } else {
    predicted = (w[1] * b[i] + w[2] * c[i]) + (w[0] * a[i] + w[3] * d[i]);
  }
  if (strip.earlier == nullptr) return predicted;
  const int32_t beside = steps_of(strip.earlier[i]) + steps_of(strip.later[i]);
  return predicted + static_cast<Real>(beside) * rules.steps.across;
}

// These two return the value that later passes see. Points past the block's end have none there.
template <class Real, class Steps>
Real code_point(const Encoding<Real>& side, const Plan& plan, const Steps& steps, size_t index,
                size_t position, Real predicted) {
  if (position >= plan.count) return steps.advance(predicted, side.codes[index] = 0);
  const auto value = load<Real>(side.block + position * sizeof(Real));
  const auto coded = side.promise.code(steps, value, predicted);
  const int32_t mark = coded.fails ? side.promise.mark_of(value) : 0;
  if (coded.fails && mark == 0) side.patches.add(position);
  side.codes[index] = coded.code | mark;
  return coded.rebuilt;
}

template <class Real, class Steps>
Real code_point(const Decoding<Real>& side, const Plan& plan, const Steps& steps, size_t index,
                size_t position, Real predicted) {
  const int32_t code = side.codes[index];
  const Real rebuilt = steps.advance(predicted, steps_of(code));
  const auto bits = code < kFirstMark ? std::bit_cast<BitsOf<Real>>(rebuilt)
                                      : static_cast<BitsOf<Real>>(plan.marks[code - kFirstMark]);
  if (position < plan.count) put(side.block + position * sizeof(Real), bits);
  return rebuilt;
}

template <class Real, class Steps, class Side>
[[gnu::noinline]] void code_points(const PassRules<Real>& rules, const Steps steps,
                                   const Strip<Real>& strip, const Side& side) {
  for (size_t i = 0; i < strip.length; ++i) {
    const Real rebuilt =
        code_point(side, rules.plan, steps, strip.first_code + i, strip.position + i * strip.stride,
                   predict_point(rules, strip, i));
    if (strip.out == nullptr) continue;
    if (rules.pass.axis == kInner) {
      strip.out[2 * i] = strip.from[1][i];
      strip.out[2 * i + 1] = rebuilt;
    } else {
      strip.out[i] = rebuilt;
    }
  }
}

}  // namespace sluice::multilevel
