// Chooses each chunk's mapping and predictor from a small sample. Needs the default FP environment.
#pragma once

#include <optional>
#include <vector>

#include "engine/frame.h"
#include "engine/pack/format.h"
#include "engine/range.h"

namespace sluice::pack {

struct Estimate {
  Plan plan;
  size_t bytes = 0;    // of the payload
  size_t escapes = 0;  // in the chunk
};

// The exponent of the largest step that keeps `bound`; none if only exact values do.
std::optional<int> exponent_for(double bound, size_t width);

// The same for a mode's bounds. `pwrel` alone allows any step, and is left to the planner.
std::optional<int> exponent_for(const Mode& mode, const Range& range, size_t width);

// The plan to try when a grid left too many values to escapes.
Plan widen(Plan plan);

// Plans the chunks of one message, in order.
class Planner {
 public:
  // Unless `pwrel` is 0, no plan moves a value by more than that share of its size.
  Planner(Type type, const FillValues& fill, const std::vector<uint64_t>& shape, int fields,
          uint64_t message_bytes, double pwrel = 0);

  // Makes `chunk` the one to plan.
  void look_at(Bytes chunk);

  // Whether planning the next chunk may change later plans. If not, skip() can take its place.
  [[nodiscard]] bool learns_from_next() const;
  void skip() { ++chunks_; }

  // Rounds to multiples of 2^exponent, or is lossless if that is no worse or there is no exponent.
  Estimate estimate(std::optional<int> exponent);

  // Like estimate().plan, but keeps the predictor of the last estimate.
  [[nodiscard]] Plan with_exponent(int exponent) const;

  [[nodiscard]] bool tapers() const { return digits_.has_value(); }

 private:
  static constexpr size_t kSpots = 32;

  template <class Real>
  void survey();
  [[nodiscard]] bool reaches(int exponent, Mapping mapping) const;
  [[nodiscard]] Plan lossless_plan() const;
  Estimate choose_predictor(const Plan& plan);
  void search_row(const Plan& plan);

  Type type_;
  FillValues fill_;
  uint64_t message_bytes_;
  size_t fields_;
  size_t row_bytes_ = 0;
  bool shape_given_ = false;
  uint64_t chunks_ = 0;
  bool search_due_ = false;
  Bytes chunk_;
  Plan last_;
  std::optional<int> digits_;  // of a fraction, that `pwrel` needs
  int top_step_ = 0;           // the exponent that they allow at the chunk's largest value

  // Of a few ordinary values: the exponent of each one's highest bit, and of the lowest of all.
  std::array<int, kSpots> magnitudes_{};
  size_t spots_ = 0;
  int finest_bit_ = 0;
};

}  // namespace sluice::pack
