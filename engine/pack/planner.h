// Chooses each chunk's mapping and predictor from a small sample. Needs the default FP environment.
#pragma once

#include <optional>
#include <vector>

#include "engine/frame.h"
#include "engine/pack/codec.h"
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

// A chunk that lies on a device; the planner sees a mirror that holds only what was fetched.
// A call that gives nothing has fetched all of it, and leaves the work to the CPU.
class RemoteChunk {
 public:
  // Fetches what the survey reads, and samples with this row or none. Gives the chunk's range.
  virtual std::optional<Range> fetch_samples(size_t row) = 0;
  virtual std::optional<size_t> find_row(const FillValues& fill, size_t lag, size_t longest) = 0;
  // As encode(), but writes nothing.
  virtual std::optional<Packed> measure(const Plan& plan, size_t room) = 0;

 protected:
  ~RemoteChunk() = default;
};

// Plans the chunks of one message, in order.
class Planner {
 public:
  // Unless `pwrel` is 0, no plan moves a value by more than that share of its size.
  Planner(Type type, const FillValues& fill, const std::vector<uint64_t>& shape, int fields,
          uint64_t message_bytes, double pwrel = 0);

  // Makes `chunk` the one to plan.
  void look_at(Bytes chunk, RemoteChunk* remote = nullptr);

  [[nodiscard]] RemoteChunk* remote() const { return remote_; }
  // Of the chunk's values.
  const Range& range();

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
  [[nodiscard]] size_t find_row_here(const Plan& plan, size_t longest) const;
  [[nodiscard]] size_t usable_row(size_t width) const;

  Type type_;
  FillValues fill_;
  uint64_t message_bytes_;
  size_t fields_;
  size_t row_bytes_ = 0;
  bool shape_given_ = false;
  uint64_t chunks_ = 0;
  bool search_due_ = false;
  Bytes chunk_;
  RemoteChunk* remote_ = nullptr;
  std::optional<Range> range_;
  Plan last_;
  std::optional<int> digits_;  // of a fraction, that `pwrel` needs
  int top_step_ = 0;           // the exponent that they allow at the chunk's largest value

  // Of a few ordinary values: the exponent of each one's highest bit, and of the lowest of all.
  std::array<int, kSpots> magnitudes_{};
  size_t spots_ = 0;
  int finest_bit_ = 0;
};

}  // namespace sluice::pack
