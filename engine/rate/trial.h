// Codes chunks on trial, for the survey of ratio:N. Needs the default FP environment.
#pragma once

#include <optional>

#include "engine/huffman/encoder.h"
#include "engine/pack/planner.h"
#include "engine/pipeline.h"
#include "engine/rate/curve.h"

namespace sluice {

// The exponent that rounds all values of the planner's chunk to 0.
int exponent_of_zeros(pack::Planner& planner, size_t width);

// Goes through a message, and learns from it what an encoder will. A copy answers for the chunk at
// hand, on any thread. Sizes are of payloads, and `room` is scratch of the chunk's length.
class ChunkTrial {
 public:
  // No step is coarser than 2^coarsest.
  ChunkTrial(const Coding& coding, uint64_t message_bytes, int coarsest);

  void look_at(Bytes chunk, pack::RemoteChunk* remote);

  // Follows each look_at(), if chunks are to be coded. Most will round to about 2^exponent.
  void study(int exponent);

  // From a small sample.
  [[nodiscard]] size_t exact_estimate() const { return exact_.bytes; }

  // The exponent that rounds all values to 0, or else the coarsest.
  [[nodiscard]] int all_zero() { return std::min(exponent_of_zeros(planner_, width_), coarsest_); }

  // The finest step that takes under `bytes` by such a sample, and saves something. None for a
  // flat chunk.
  [[nodiscard]] std::optional<int> exponent_for(int64_t bytes);

  // These two have a margin, since the encoder will have learnt other things by this chunk.
  int64_t exact(MutableBytes room);
  int64_t least(MutableBytes room);  // at the coarsest step

  // Beyond `least`.
  SizeCurve curve_around(int exponent, int64_t least, MutableBytes room);

 private:
  using Huffman = std::optional<huffman::Encoder>;

  [[nodiscard]] pack::Estimate estimate(int exponent) const;
  [[nodiscard]] pack::Estimate roughest() const;
  static int64_t cost_beyond(const pack::Estimate& estimate, const pack::Estimate& rough);
  [[nodiscard]] int64_t overhead() const;
  [[nodiscard]] int64_t with_margin(int64_t bytes) const;
  int64_t measure(const pack::Estimate& estimate, Huffman& huffman, MutableBytes room);
  int64_t measure_roughly(const pack::Estimate& estimate, int64_t least, MutableBytes room);

  pack::Planner planner_;
  size_t width_;
  int finest_;
  int coarsest_;
  bool bounded_;
  Huffman for_exact_;
  Huffman for_rounded_;
  Bytes chunk_;
  pack::Estimate exact_;
};

}  // namespace sluice
