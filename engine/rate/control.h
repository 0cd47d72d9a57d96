// The mode ratio:N: shares a message's bytes among its chunks, and finds the step that fills each
// share. Needs the default FP environment.
#pragma once

#include "engine/chunk_coder.h"
#include "engine/rate/survey.h"

namespace sluice {

// What all frames of a message may take together; below 0 if the overheads alone are too much.
int64_t bytes_allowed(const Coding& coding, uint64_t message_bytes);

class RateControl {
 public:
  RateControl(const Coding& coding, uint64_t message_bytes);

  // With `remote`, the source gives its mirror.
  void look_ahead(const ChunkSource& source, pack::RemoteChunk* remote = nullptr);

  // Codes the chunk that follows `so_far`.
  Coded code(const ChunkCoder& coder, const EncodeTotals& so_far);

  // For a block codec, in place of code(): what the next frame may take.
  [[nodiscard]] int64_t block_share(size_t block_bytes, const EncodeTotals& so_far) const;

  // Whether the frames so far exceed what the whole message may take.
  [[nodiscard]] bool exceeded(const EncodeTotals& so_far) const;

 private:
  [[nodiscard]] Claim claim_from(uint64_t offset) const;
  [[nodiscard]] int64_t share(size_t chunk_bytes, const EncodeTotals& so_far) const;

  Coding coding_;
  uint64_t message_bytes_;
  std::vector<Claim> claims_;    // empty if it has not looked ahead
  int64_t allowed_;              // for all frames together
  std::optional<int> coarsest_;  // the exponent that a bound allows; none if it allows no loss
  std::optional<int> level_;     // of the last chunk
  int64_t last_bytes_ = 0;       // its payload, scaled to a whole chunk
};

}  // namespace sluice
