// Codes one chunk to its share of a message's size under ratio:N. That needs nothing else of the
// message, and so may run on any thread. Needs the default FP environment.
#pragma once

#include "engine/chunk_coder.h"

namespace sluice {

// Sizes are of the payload.
struct Share {
  enum class Way : uint8_t {
    bound,  // the size has no say: round to `coarsest`
    exact,  // keep the values if they fit in `most`; else fill that
    size,   // fill `aim`
    step,   // round to `level`, unless its size upsets the later chunks
  };

  Way way = Way::bound;
  Type type = Type::f32;
  std::optional<int> coarsest{};  // the exponent that a bound allows; none if it allows no loss
  std::optional<int> level{};     // that is expected to give `aim`
  std::optional<int> surveyed{};  // the exponent at which the survey coded the chunk
  int64_t reserved = 0;           // the part of `aim` that no step saves
  int64_t aim = 0;
  int64_t least = 0;  // to aim at, since the later chunks could not use more of what is left
  int64_t most = 0;
  int64_t later = 0;        // what the later chunks may take at that level, beyond their reserves
  int64_t exact = 0;        // as the survey measured; 0 if it did not
  bool some_exact = false;  // this chunk or a later one counts on that measure
};

// Learns all that code_to_share() would for the chunks that follow, and writes nothing.
void study_for_share(const ChunkCoder& coder, const Share& share);

Coded code_to_share(const ChunkCoder& coder, const Share& share);

}  // namespace sluice
