// Looks over a message before it is coded under ratio:N. Even shares would leave bytes unused if
// late chunks are exact in less, and run out if they hold many values that must stay exact.
// Needs the default FP environment.
#pragma once

#include <optional>
#include <vector>

#include "engine/pack/planner.h"
#include "engine/pipeline.h"

namespace sluice {

// What some chunks ask of a message's size.
struct Claim {
  int64_t reserved = 0;     // for their payloads, before the rest is shared
  uint64_t open_bytes = 0;  // the raw bytes of those that could use a part of the rest
  int64_t first_exact = 0;  // the payload of the first of them when exact; 0 if not measured
  bool some_exact = false;  // one of them reserved all that it needs
};

// Whether a chunk may be exact in `payload` bytes, if the planner expects it to take `estimate`.
bool may_fit(Codec codec, size_t estimate, int64_t payload);

// Element i is the claim of the chunks from i on. Their payloads may take `budget` bytes in all,
// and none may be rounded beyond the exponent `coarsest`.
std::vector<Claim> survey_claims(const Coding& coding, uint64_t message_bytes,
                                 const ChunkSource& source, pack::RemoteChunk* remote,
                                 int64_t budget, int coarsest);

}  // namespace sluice
