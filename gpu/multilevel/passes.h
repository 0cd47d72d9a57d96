// The passes of the sweep. A thread takes a known point in each of a few rows, and the new point
// after it. An odd row needs the codes of the even rows beside it; the encoder finds that of the
// row after its own a second time, so that a pass is one launch.
#pragma once

#include "gpu/multilevel/batch.h"

namespace sluice::gpu::ml {

SLUICE_GPU void run(const OriginJob& job) {
  const Origin& origin = part_of(job);
  for (u32 i = thread(); i < origin.padding_codes; i += threads()) origin.padding[i] = 0;
  if (thread() != 0) return;
  store_value(origin.known, origin.width, 0, origin.bits);
  if (origin.values != nullptr && load_value(origin.values, origin.width, 0) != origin.bits) {
    note_patch(origin.patches, 0);
  }
}

template <class Real, class Steps, bool kEncodes>
class Rows {
 public:
  SLUICE_GPU Rows(const Refinement<Real, Steps>& pass, const Triple& first)
      : pass_(pass),
        first_(first),
        rows_(pass.known.across - first.across),
        is_fresh_(along(first) < pass.fresh),
        code_(pass.code_strides.dot(first)),
        position_(pass.value_strides.dot(first) + along(pass.value_strides) / 2) {}

  // All loads come before the first store, and so overlap.
  SLUICE_GPU void refine() {
    load();
    SLUICE_UNROLL
    for (u32 row = 0; row < kSeen; row += 2) {
      if (has_fresh(row)) settle(row);
    }
    SLUICE_UNROLL
    for (u32 row = 1; row < kRun; row += 2) {
      if (!has_fresh(row)) continue;
      if (kEven && pass_.adds_across) add_across(row);
      settle(row);
    }
    store();
  }

 private:
  static constexpr bool kEven = std::is_same_v<Steps, format::EvenSteps<Real>>;
  static constexpr u32 kSeen = kEven ? kRun + 1 : kRun;

  [[nodiscard]] SLUICE_GPU u32 along(const Triple& triple) const {
    return pass_.along_inner ? triple.inner : triple.other;
  }
  [[nodiscard]] SLUICE_GPU bool has_fresh(u32 row) const {
    return is_fresh_ && row < rows_ && (row < kRun || pass_.adds_across);
  }
  [[nodiscard]] SLUICE_GPU u32 position(u32 row) const {
    return position_ + row * pass_.value_strides.across;
  }
  [[nodiscard]] SLUICE_GPU int32_t& stored_code(u32 row) const {
    return pass_.codes[code_ + row * pass_.code_strides.across];
  }

  // A row that does not exist repeats the last one, which costs less than a branch.
  SLUICE_GPU void load() {
    const format::Stencil<Real> stencil(along(first_), along(pass_.known), pass_.curve);
    const u32 stride = along(pass_.before_strides);
    const u32 line = pass_.before_strides.dot(first_) - along(first_) * stride;
    SLUICE_UNROLL
    for (u32 row = 0; row < kSeen; ++row) {
      if (row < kRun || (kEncodes && pass_.adds_across)) {
        const u32 start = line + least(row, rows_ - 1) * pass_.before_strides.across;
        const auto known = [&](u32 k) { return pass_.before[start + stencil.points[k] * stride]; };
        known_[row] = known(1);
        fresh_[row] = stencil(known(0), known_[row], known(2), known(3));
      }
      if constexpr (kEncodes) {
        const bool present = has_fresh(row) && position(row) < pass_.value_count;
        if (present) values_[row] = pass_.values[position(row)];
      } else {
        if (has_fresh(row)) codes_[row] = stored_code(row);
      }
    }
  }

  SLUICE_GPU void add_across(u32 row) {
    const int32_t earlier = format::steps_of(codes_[row - 1]);
    const int32_t later = row + 1 < rows_ ? format::steps_of(codes_[row + 1]) : earlier;
    fresh_[row] += static_cast<Real>(earlier + later) * pass_.steps.across;
  }

  // Turns a prediction into the rebuilt value. Points past the block's end keep it.
  SLUICE_GPU void settle(u32 row) {
    if (position(row) >= pass_.value_count) return;
    if constexpr (kEncodes) {
      const auto coded = pass_.promise.code(pass_.steps, values_[row], fresh_[row]);
      codes_[row] = coded.code;
      fresh_[row] = coded.rebuilt;
      if (!coded.fails || row == kRun) return;
      const int32_t mark = pass_.promise.mark_of(values_[row]);
      codes_[row] |= mark;
      if (mark == 0) note_patch(pass_.patches, position(row));
    } else {
      fresh_[row] = pass_.steps.advance(fresh_[row], format::steps_of(codes_[row]));
    }
  }

  SLUICE_GPU void store() const {
    const u32 start = pass_.after_strides.dot(first_);
    const u32 half = along(pass_.after_strides) / 2;
    SLUICE_UNROLL
    for (u32 row = 0; row < kRun; ++row) {
      const u32 index = start + row * pass_.after_strides.across;
      if (row < rows_ && index < pass_.after_count) pass_.after[index] = known_[row];
      if (!has_fresh(row)) continue;
      if (index + half < pass_.after_count) pass_.after[index + half] = fresh_[row];
      if (kEncodes) stored_code(row) = codes_[row];
    }
  }

  const Refinement<Real, Steps>& pass_;
  Triple first_;
  u32 rows_;  // from the first to the array's end
  bool is_fresh_;
  u32 code_;
  u32 position_;
  std::array<Real, kRun + 1> known_{}, fresh_{}, values_{};
  std::array<int32_t, kRun + 1> codes_{};
};

template <class Real, class Steps, bool kEncodes>
SLUICE_GPU void run(const PassJob<Real, Steps, kEncodes>& job) {
  const Refinement<Real, Steps>& pass = part_of(job);
  const u32 index = thread_in(job);
  if (index >= pass.threads()) return;
  const u32 row = index / pass.known.inner;
  const Triple first{row / pass.known.other * kRun, row % pass.known.other,
                     index % pass.known.inner};
  Rows<Real, Steps, kEncodes>(pass, first).refine();
}

}  // namespace sluice::gpu::ml
