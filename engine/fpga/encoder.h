// Codes one message on an FPGA with several chunks in flight, and gives the frames of an Encoder,
// in order.
#pragma once

#include <deque>

#include "engine/chunk_encoder.h"

namespace sluice {

// Calls the source in order, up to 4 MiB ahead. What it returns must last while its scratch is
// untouched.
class FpgaEncoder {
 public:
  // Whether the coding names an FPGA, and the message has chunks that can be planned ahead for it.
  static bool suits(const Coding& coding, uint64_t message_bytes);

  FpgaEncoder(Coding coding, uint64_t message_bytes, ChunkSource source);

  // As Encoder::encode(), for the next chunk.
  size_t encode(MutableBytes frame);

  // Of the frames that were given.
  [[nodiscard]] const EncodeTotals& totals() const { return leader_.totals(); }

 private:
  using Scratch = std::array<std::byte, kChunkBytes>;

  // A chunk on its way.
  struct Slot {
    Slot(const Coding& coding, uint64_t message_bytes) : encoder(coding, message_bytes) {}

    ChunkEncoder encoder;
    std::unique_ptr<Scratch> scratch = std::make_unique_for_overwrite<Scratch>();
    Bytes chunk;
  };

  void start_run();

  Coding coding_;
  uint64_t message_bytes_;
  ChunkSource source_;
  const FpgaDevice& device_;
  ChunkEncoder leader_;
  std::deque<Slot> slots_;  // a ring
  uint64_t started_ = 0;
  uint64_t given_ = 0;
};

}  // namespace sluice
