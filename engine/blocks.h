// The frames of the block codecs, multilevel and zfp. They predict along all axes of an array, and
// so take chunks of up to kBlockChunkBytes. Needs the default FP environment.
#pragma once

#include <optional>

#include "engine/header.h"
#include "engine/pipeline.h"

namespace sluice {

// Codes the blocks of one message, in order. An Encoder has one if codes_blocks().
class BlockEncoder {
 public:
  BlockEncoder(Coding coding, uint64_t message_bytes);

  // As those of an Encoder.
  [[nodiscard]] size_t next_chunk_bytes() const;
  size_t encode(Bytes block, MutableBytes frame);
  size_t store(Bytes block, MutableBytes frame);
  [[nodiscard]] const EncodeTotals& totals() const { return totals_; }

 private:
  // A payload that lies in place; with no bytes, the block is better stored.
  struct Payload {
    size_t bytes = 0;
    double bound = 0;
    double pwrel = 0;
    bool nested = false;
  };

  [[nodiscard]] std::optional<size_t> budget(size_t block_bytes) const;
  Payload code_multilevel(Bytes block, MutableBytes room);
  Payload code_zfp(Bytes block, MutableBytes room);
  Payload code_nested(Bytes block, MutableBytes room);
  size_t finish(const Payload& payload, Bytes block, MutableBytes frame);

  Coding coding_;
  uint64_t message_bytes_;
  EncodeTotals totals_;
};

// For a frame of a block codec that has been checked. Fills `block`.
void decode_block(const Header& header, Bytes payload, MutableBytes block, unsigned threads);

}  // namespace sluice
