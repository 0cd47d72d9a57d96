// strip_points.h for even steps, a vector at a time. A target's source includes this after strip.h,
// with its instruction set on. `Target` has kBytes, a vector's size, and any(), a test of a mask.
#pragma once

#include <utility>

#include "engine/multilevel/strip.h"
#include "engine/pack/vector/prelude.h"

namespace sluice::multilevel {

template <class T, size_t kCount>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));  // GCC ignores it in an alias
};

template <class Target, class Real, class = std::make_index_sequence<Target::kBytes / sizeof(Real)>>
class StripVectors;

template <class Target, class Real, size_t... kLane>
class StripVectors<Target, Real, std::index_sequence<kLane...>> {
 public:
  static constexpr uint32_t kWidth = sizeof...(kLane);

  template <class Side>
  static void code(const PassRules<Real>& rules, const Strip<Real>& strip, const Side& side) {
    if (rules.pass.axis == kInner) return code_strip<true>(rules, strip, side);
    code_strip<false>(rules, strip, side);
  }

 private:
  using Signed = std::make_signed_t<BitsOf<Real>>;
  using Reals = typename VectorOf<Real, kWidth>::Type;
  using Masks = typename VectorOf<Signed, kWidth>::Type;
  using Codes = typename VectorOf<int32_t, kWidth>::Type;
  using Limits = std::numeric_limits<Real>;

  template <class Vector>
  SLUICE_INLINE static Vector get(const void* from) {
    Vector v;
    std::memcpy(&v, from, sizeof v);
    return v;
  }
  template <class Vector>
  SLUICE_INLINE static void set(void* to, Vector v) {
    std::memcpy(to, &v, sizeof v);
  }
  SLUICE_INLINE static void prefetch(const void* here, size_t ahead) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(here) + ahead));
  }
  SLUICE_INLINE static Masks bits(Reals v) { return reinterpret_cast<Masks>(v); }
  SLUICE_INLINE static Reals reals(Masks v) { return reinterpret_cast<Reals>(v); }
  SLUICE_INLINE static Reals size_of(Reals v) {
    return reals(bits(v) & std::numeric_limits<Signed>::max());
  }
  SLUICE_INLINE static Reals to_reals(Codes v) {
    return Reals{static_cast<Real>(v[kLane])...};  // GCC splits __builtin_convertvector in two
  }
  SLUICE_INLINE static Codes steps_in(Codes codes) { return codes & (codes < kFirstMark); }

  SLUICE_INLINE static Reals get_strided(const std::byte* from, size_t stride) {
    if (stride == 1) return get<Reals>(from);
    if (stride != 2) return Reals{load<Real>(from + kLane * stride * sizeof(Real))...};
    // The second load ends with the last value.
    return __builtin_shufflevector(get<Reals>(from), get<Reals>(from + (kWidth - 1) * sizeof(Real)),
                                   (2 * kLane + 2 * kLane / kWidth)...);
  }

  SLUICE_INLINE static void set_strided(std::byte* to, size_t stride, Masks values) {
    if (stride == 1) return set(to, values);
    (put<Signed>(to + kLane * stride * sizeof(Real), values[kLane]), ...);
  }

  SLUICE_INLINE static void set_in_turns(Real* to, Reals a, Reals b) {
    set(to, __builtin_shufflevector(a, b, (kLane / 2 + kLane % 2 * kWidth)...));
    set(to + kWidth, __builtin_shufflevector(a, b, ((kWidth + kLane) / 2 + kLane % 2 * kWidth)...));
  }

  SLUICE_INLINE static Reals predict(const Strip<Real>& strip, size_t i) {
    const auto& [a, b, c, d] = strip.from;
    const auto& w = strip.weights;
    return (w[1] * get<Reals>(b + i) + w[2] * get<Reals>(c + i)) +
           (w[0] * get<Reals>(a + i) + w[3] * get<Reals>(d + i));
  }

  // For the first or the last vector of a row, along the inner axis.
  SLUICE_INLINE static Reals predict_end(const PassRules<Real>& rules, const Strip<Real>& strip,
                                         size_t i) {
    const auto first = static_cast<Signed>(strip.first + i);
    const Masks j = Masks{kLane...} + first;
    const Signed known = rules.points.known;
    const auto b = get<Reals>(strip.from[1] + i);
    const Reals a = j > 0 ? get<Reals>(strip.from[0] + i) : b;
    const Reals c = j < known - 1 ? get<Reals>(strip.from[2] + i) : b;
    const Reals d = j < known - 2 ? get<Reals>(strip.from[3] + i) : b;
    const auto& w = first == 0 ? rules.head : rules.tail;
    const size_t at = first == 0 ? 0 : kWidestVector - kWidth;
    return (get<Reals>(&w[1][at]) * b + get<Reals>(&w[2][at]) * c) +
           (get<Reals>(&w[0][at]) * a + get<Reals>(&w[3][at]) * d);
  }

  // The opposite of Promise::is_masked().
  SLUICE_INLINE static Masks plain_in(const Promise<Real>& promise, Reals values) {
    const auto& fills = promise.special.fills;
    const Reals size = size_of(values);
    const Masks fill = (values == load<Real>(&fills[0])) | (values == load<Real>(&fills[1])) |
                       (values == load<Real>(&fills[2])) | (values == load<Real>(&fills[3]));
    return ~fill & (size < load<Real>(&promise.special.too_large)) & (size >= Limits::min());
  }

  // Promise::holds().
  SLUICE_INLINE static Masks holds(const Promise<Real>& promise, Reals values, Reals rebuilt) {
    constexpr Real kWholeFrom = 1 / Limits::epsilon();
    const Reals error = size_of(values - rebuilt);
    if (promise.absolute > Real(0.5)) return error < promise.absolute;
    const Reals size = size_of(values);
    const Masks broken = (size < kWholeFrom) & ((size + kWholeFrom) - kWholeFrom != size);
    return (error == 0) | ((error < promise.absolute) & broken);
  }

  // Promise::mark_of().
  SLUICE_INLINE static Masks marks_in(const Promise<Real>& promise, Reals values) {
    Masks codes{};
    for (Signed i = kMarks; i-- > 0;) {
      codes = bits(values) == static_cast<Signed>(promise.marks[i]) ? kFirstMark + i : codes;
    }
    return codes;
  }

  // Lanes from `own` on will be coded again, with the next vector.
  SLUICE_INLINE static Reals code_vector(const Encoding<Real>& side, const PassRules<Real>& rules,
                                         const Strip<Real>& strip, size_t i, size_t own,
                                         Reals predicted) {
    constexpr Real kShift = kRounder<Real>;
    const size_t position = strip.position + i * strip.stride;
    const Reals values = get_strided(side.block + position * sizeof(Real), strip.stride);
    const Masks plain = plain_in(side.promise, values);
    const Reals exact = (values - predicted) * rules.steps.inverse;
    const Reals kept = reals(bits(exact) & plain & (size_of(exact) < kMostSteps<Real>));
    const Reals steps = (kept + kShift) - kShift;
    const Reals rebuilt = predicted + steps * rules.steps.step;
    Codes codes = __builtin_convertvector(steps, Codes);
    const Masks fails = ~(plain & holds(side.promise, values, rebuilt));
    if (Target::any(fails)) {
      const Masks marks = marks_in(side.promise, values);
      codes |= __builtin_convertvector(marks, Codes);
      const Masks patched = fails & (marks == 0);
      if (Target::any(patched)) [[unlikely]] {
        patch(side.patches, position, strip.stride, patched, own);
      }
    }
    set(side.codes + strip.first_code + i, codes);
    return rebuilt;
  }

  [[gnu::noinline, gnu::cold]] static void patch(Patches& patches, size_t position, size_t stride,
                                                 Masks wanted, size_t own) {
    for (size_t lane = 0; lane < own; ++lane) {
      if (wanted[lane] != 0) patches.add(position + lane * stride);
    }
  }

  SLUICE_INLINE static Reals code_vector(const Decoding<Real>& side, const PassRules<Real>& rules,
                                         const Strip<Real>& strip, size_t i, size_t /*own*/,
                                         Reals predicted) {
    const auto codes = get<Codes>(side.codes + strip.first_code + i);
    const Reals rebuilt = predicted + to_reals(steps_in(codes)) * rules.steps.step;
    const Masks wide{codes[kLane]...};
    Masks values = bits(rebuilt);
    if (Target::any(wide >= kFirstMark)) {
      for (Signed k = 0; k < Signed{kMarks}; ++k) {
        values = wide == kFirstMark + k ? static_cast<Signed>(rules.plan.marks[k]) : values;
      }
    }
    const size_t position = strip.position + i * strip.stride;
    set_strided(side.block + position * sizeof(Real), strip.stride, values);
    return rebuilt;
  }

  // The last vector ends with the strip, and so may overlap the one before it.
  template <bool kAlong, class Side>
  SLUICE_INLINE static void code_strip(const PassRules<Real>& rules, const Strip<Real> strip,
                                       const Side& side) {
    const size_t last = strip.length - kWidth;
    const size_t row_last = rules.points.counts[kInner] - kWidth;
    for (size_t i = 0;;) {
      const size_t j = strip.first + i;
      Reals predicted =
          kAlong && (j == 0 || j == row_last) ? predict_end(rules, strip, i) : predict(strip, i);
      if (strip.earlier != nullptr) {
        const Codes beside =
            steps_in(get<Codes>(strip.earlier + i)) + steps_in(get<Codes>(strip.later + i));
        predicted += to_reals(beside) * rules.steps.across;
      }
      prefetch(side.block + (strip.position + i * strip.stride) * sizeof(Real), rules.block_ahead);
      prefetch(strip.from[3] + i, rules.from_ahead);
      const size_t own = i == last ? kWidth : std::min<size_t>(kWidth, last - i);
      const Reals rebuilt = code_vector(side, rules, strip, i, own, predicted);
      if (strip.out != nullptr) {
        prefetch(strip.out + (kAlong ? 2 : 1) * i, rules.out_ahead);
        if (kAlong) set_in_turns(strip.out + 2 * i, get<Reals>(strip.from[1] + i), rebuilt);
        if (!kAlong) set(strip.out + i, rebuilt);
      }
      if (i == last) return;
      i += own;
    }
  }
};

template <class Target, class Real>
inline constexpr StripLoops<Real> kStripLoops{
    StripVectors<Target, Real>::kWidth, StripVectors<Target, Real>::template code<Encoding<Real>>,
    StripVectors<Target, Real>::template code<Decoding<Real>>};

template <class Target>
inline constexpr VectorLoops kVectorLoops{kStripLoops<Target, float>, kStripLoops<Target, double>};

}  // namespace sluice::multilevel
