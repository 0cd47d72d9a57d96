// Codes one huffman message on a GPU, many chunks at a time, and gives the frames of an Encoder, in
// order. If the GPU fails, the CPU takes over after one warning.
#pragma once

#include <vector>

#include "engine/buffers.h"

namespace sluice {

// Calls the source up to 16 MiB ahead, and after a failure again from the start.
class RunEncoder {
 public:
  // Whether the coding names the GPU and huffman, and the GPU can code it.
  static bool suits(const Coding& coding, uint64_t message_bytes);

  RunEncoder(Coding coding, uint64_t message_bytes, ChunkSource source);

  // The next frame, which lasts until the next call.
  Bytes next();

  // Of the frames that were given.
  [[nodiscard]] const EncodeTotals& totals() const { return totals_; }

 private:
  void code_run();
  void hand_over();
  size_t code_chunk(Encoder& cpu);

  Coding coding_;
  ChunkSource source_;
  GpuMessage message_;
  std::optional<Encoder> cpu_;
  std::vector<std::byte> values_;
  std::vector<std::byte> frames_;
  Bytes waiting_;  // of frames_
  EncodeTotals totals_;
};

}  // namespace sluice
