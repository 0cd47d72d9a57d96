// Codes a chunk as a pack payload on the CPU, tile by tile. Needs the default FP environment.
#pragma once

#include "engine/frame.h"
#include "engine/pack/kernels.h"

namespace sluice::pack {

struct Packed {
  size_t bytes = 0;   // 0 if the payload did not fit
  size_t listed = 0;  // escaped values that were written one by one
};

// May write anywhere in `payload`.
Packed encode(const Plan& plan, Bytes chunk, MutableBytes payload);

// Fills `chunk`. Returns the length of the payload without its padding, or 0 if it is malformed.
size_t decode(const Parameters& parameters, Bytes payload, MutableBytes chunk);

// Maps elements to words, as a plan says.
class Mapper {
 public:
  explicit Mapper(const Plan& plan);

  // Reads `count` elements, rounded up to a batch. Fills `escapes` if there are any.
  Escapes map(const std::byte* in, size_t count, bool coarse, Words words, EscapeMask& escapes);

 private:
  const Kernels& kernels_ = kernels();
  Mapping mapping_;
  Grid<float> f32_;
  Grid<double> f64_;
};

}  // namespace sluice::pack
