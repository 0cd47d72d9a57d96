// A message as single frames, for those who send or store each by itself. Where a GPU is to do the
// work, many frames share a launch, and only frames cross between the host and device memory.
#pragma once

#include <memory>
#include <optional>

#include "engine/pipeline.h"
#include "engine/staging_buffer.h"

namespace sluice {

class BufferEncoder;

// Whether a FrameWriter codes this message on a GPU. Unless the coding names `cuda`, that takes
// device memory and one of the codings that have run on a real GPU.
bool codes_in_runs(const Coding& coding, Bytes message);

// Gives the frames of an Encoder.
class FrameWriter {
 public:
  // `memory` is where the message lies if it is in one piece, on the host or a GPU; else null.
  FrameWriter(const Coding& coding, uint64_t bytes, ChunkSource source, const std::byte* memory);
  FrameWriter(FrameWriter&& other) noexcept;
  ~FrameWriter();

  [[nodiscard]] bool in_runs() const { return runs_ != nullptr; }

  // 0 at the end of the message.
  [[nodiscard]] size_t next_chunk_bytes() const;

  // The next chunk, for encode() or store(). Empty if a GPU reads it instead.
  [[nodiscard]] Bytes fetch(MutableBytes scratch) const;

  // As those of an Encoder. Only a writer that was given no `memory` can store.
  size_t encode(Bytes chunk, MutableBytes frame);
  size_t store(Bytes chunk, MutableBytes frame) { return chunks_->store(chunk, frame); }

  // Of the frames that were given.
  [[nodiscard]] const EncodeTotals& totals() const { return runs_ ? given_ : chunks_->totals(); }

 private:
  void code_run();

  uint64_t bytes_;
  ChunkSource source_;
  std::optional<Encoder> chunks_;  // either this or runs_
  std::unique_ptr<BufferEncoder> runs_;
  StagingBuffer run_;
  Bytes waiting_;  // frames in run_
  uint64_t frames_given_ = 0;
  EncodeTotals given_;
};

// Decodes frames into host or device memory. It holds back those for a GPU while their values
// follow each other, so these are in place, and their faults are thrown, only after flush().
class FrameReader {
 public:
  explicit FrameReader(DeviceKind device) : device_(device) {}

  [[nodiscard]] bool holds_back(const std::byte* out) const;

  // As decode_frame().
  FrameInfo decode(Bytes frame, MutableBytes out);
  void flush();

  // The raw bytes that a GPU has decoded.
  [[nodiscard]] uint64_t cuda_bytes() const { return cuda_bytes_; }

 private:
  DeviceKind device_;
  StagingBuffer frames_;
  size_t held_bytes_ = 0;
  MutableBytes values_;  // of the held frames
  uint64_t cuda_bytes_ = 0;
};

}  // namespace sluice
