// Looks over a message before it is coded under ratio:N. The error is least if all chunks round to
// one step, so each needs the share that this step costs it. Some are exact in less, and some hold
// many values that must stay exact. Needs the default FP environment.
#pragma once

#include <vector>

#include "engine/pack/planner.h"
#include "engine/pipeline.h"
#include "engine/rate/curve.h"

namespace sluice {

// What some chunks ask of a message's size.
struct Claim {
  int64_t reserved = 0;     // for their payloads, before the rest is shared
  SizeCurve open{};         // beyond that, of those that could use a part of the rest
  int64_t usable = 0;       // the most that those could use, since they are then exact
  int64_t first_exact = 0;  // the payload of the first of them when exact; 0 if not measured
  bool some_exact = false;  // one of them reserved all that it needs
};

struct Survey {
  std::vector<Claim> claims;  // element i is that of the chunks from i on
  int exponent = 0;           // in the middle of their curves
};

// Whether a chunk may be exact in `payload` bytes, if the planner expects it to take `estimate`.
bool may_fit(Codec codec, size_t estimate, int64_t payload);

// Uses the coding's threads, and then reads a few chunks ahead. The payloads may take `budget`
// bytes in all, and none may be rounded beyond the exponent `coarsest`.
Survey survey_message(const Coding& coding, uint64_t message_bytes, const ChunkSource& source,
                      pack::RemoteChunk* remote, int64_t budget, int coarsest);

}  // namespace sluice
