// A strip is consecutive points of one row of a pass: what the loops of a sweep work on.
#pragma once

#include <mutex>
#include <vector>

#include "engine/multilevel/lattice.h"
#include "engine/multilevel/promise.h"

namespace sluice::multilevel {

inline constexpr uint32_t kWidestVector = 8;  // values

template <class Real>
struct Strip {
  uint32_t first;  // among the row's points
  uint32_t length;
  uint32_t first_code;
  uint32_t position;  // of the first, among the block's values
  uint32_t stride;
  // Known values, and their weights, from the strip's first point on. In a pass along the inner
  // axis they are those for the middle of a row; past its ends they can be read, and mean nothing.
  std::array<const Real*, 4> from;
  std::array<Real, 4> weights;
  // The codes of the rows beside it, if those add to the prediction.
  const int32_t* earlier;
  const int32_t* later;
  // For later passes, if there are any. Along the inner axis, known and new values take turns.
  Real* out;
};

// The positions of the values that fail the promise and have no mark.
class Patches {
 public:
  explicit Patches(size_t most) : most_(most) {}

  // From any thread.
  void add(uint32_t position);

  // These two while no thread adds. Neither depends on the order of adding.
  [[nodiscard]] bool too_many() const { return positions_.size() > most_; }
  std::vector<uint32_t> take_in_order();

 private:
  size_t most_;
  std::mutex mutex_;
  std::vector<uint32_t> positions_;
};

template <class Real>
struct Encoding {
  Promise<Real> promise;
  const std::byte* block;
  int32_t* codes;
  Patches& patches;
};

template <class Real>
struct Decoding {
  std::byte* block;
  const int32_t* codes;
};

// What the strips of a pass have in common.
template <class Real>
struct PassRules {
  using EndWeights = std::array<std::array<Real, kWidestVector>, 4>;

  const Plan& plan;
  Pass pass;
  PassPoints points;
  EvenSteps<Real> steps;
  // From a strip to one that comes soon after it, in bytes: in the block, and in the known rows.
  size_t block_ahead = 0;
  size_t from_ahead = 0;
  size_t out_ahead = 0;
  // Along the inner axis: for the first and the last points of a row.
  EndWeights head{};
  EndWeights tail{};
};

// For even steps, and strips that fill a vector and lie within the block.
template <class Real>
struct StripLoops {
  uint32_t width;
  void (*encode)(const PassRules<Real>&, const Strip<Real>&, const Encoding<Real>&);
  void (*decode)(const PassRules<Real>&, const Strip<Real>&, const Decoding<Real>&);
};

struct VectorLoops {
  StripLoops<float> f32;
  StripLoops<double> f64;
};

const VectorLoops& baseline_loops();  // SSE2 or NEON
const VectorLoops& avx2_loops();

}  // namespace sluice::multilevel
