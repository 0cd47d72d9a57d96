// A message as single frames, for those who send or store each by itself. Where a GPU or an FPGA is
// to do the work, many frames share a launch. Only frames cross between host and device memory.
#pragma once

#include <memory>
#include <optional>

#include "engine/pipeline.h"
#include "engine/staging_buffer.h"

namespace sluice {

class BufferEncoder;
class FpgaDecoder;
class FpgaEncoder;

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

  // Whether a GPU or an FPGA codes the message; the first is known before a writer is made.
  static bool takes_runs(const Coding& coding, uint64_t bytes, const std::byte* memory);
  [[nodiscard]] bool in_runs() const { return !chunks_; }

  // 0 at the end of the message.
  [[nodiscard]] size_t next_chunk_bytes() const;

  // The next chunk, for encode() or store(). Empty if it is read ahead, in runs.
  [[nodiscard]] Bytes fetch(MutableBytes scratch) const;

  // As those of an Encoder. Only a writer that is not in_runs() can store.
  size_t encode(Bytes chunk, MutableBytes frame);
  size_t store(Bytes chunk, MutableBytes frame) { return chunks_->store(chunk, frame); }

  // Of the frames that were given.
  [[nodiscard]] const EncodeTotals& totals() const { return chunks_ ? chunks_->totals() : given_; }

 private:
  void code_run();

  uint64_t bytes_;
  ChunkSource source_;
  std::optional<Encoder> chunks_;  // one of these three
  std::unique_ptr<FpgaEncoder> fpga_;
  std::unique_ptr<BufferEncoder> runs_;
  StagingBuffer run_;
  Bytes waiting_;  // frames in run_
  uint64_t frames_given_ = 0;
  EncodeTotals given_;
};

// Decodes frames into host or device memory. It holds back those for a GPU or an FPGA, so their
// values are in place, and their faults are thrown, only after flush().
class FrameReader {
 public:
  explicit FrameReader(DeviceKind device);
  FrameReader(FrameReader&& other) noexcept;
  ~FrameReader();

  [[nodiscard]] bool holds_back(const std::byte* out) const;

  // As decode_frame().
  FrameInfo decode(Bytes frame, MutableBytes out);
  void flush();

  // For values that are needed at once, in host memory.
  FrameInfo decode_now(Bytes frame, MutableBytes out);

  [[nodiscard]] DeviceBytes offloaded() const;

 private:
  FpgaDecoder& fpga();

  DeviceKind device_;
  std::unique_ptr<FpgaDecoder> fpga_;  // from its first use
  StagingBuffer frames_;
  size_t held_bytes_ = 0;
  MutableBytes values_;  // of the held frames
  DeviceBytes on_gpu_{};
};

}  // namespace sluice
