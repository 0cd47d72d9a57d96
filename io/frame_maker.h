#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/frame_stream.h"
#include "engine/run_encoder.h"
#include "engine/threaded_encoder.h"
#include "io/block_feeder.h"
#include "io/format.h"
#include "io/writer.h"

namespace sluice::io {

using RunVisitor = std::function<void(const Run&)>;

// Visits, in order, the runs of the logical file to which bytes [done, done + bytes) belong.
using Placement = std::function<void(uint64_t done, uint64_t bytes, const RunVisitor&)>;

Placement contiguous_from(uint64_t offset);

// One write of the program.
struct Write {
  uint64_t bytes = 0;
  Coding coding{};
  Source source{};
  Placement placement{};
  const std::byte* memory = nullptr;  // where the bytes lie, if in one piece; a GPU may read there
};

// Adds a run, which lies at `skip` in its frame, by lengthening the last extent where it can.
void append_run(std::vector<Extent>& extents, const Run& run, uint64_t skip, uint64_t order);

// Frames, back to back, that have no position in the file yet.
class Batch {
 public:
  void add(Bytes frame, std::span<const Extent> extents);
  [[nodiscard]] size_t size() const { return bytes_.size(); }
  Buffer& bytes() { return bytes_; }

  // Moves the extents to `placed`, as they are once bytes() lies at `position`.
  void place(uint64_t position, std::vector<Extent>& placed);

 private:
  Buffer bytes_;
  std::vector<Extent> extents_;
};

// Codes one write, a frame at a time.
class FrameMaker {
 public:
  // Working memory, which the caller keeps from one write to the next.
  struct Scratch {
    Buffer chunk;
    Buffer frame;
  };

  FrameMaker(const Write& write, uint64_t order, Scratch& scratch);

  [[nodiscard]] uint64_t done() const { return done_; }
  [[nodiscard]] uint64_t left() const { return write_.bytes - done_; }
  [[nodiscard]] bool finished() const { return left() == 0; }
  [[nodiscard]] const EncodeTotals& totals() const {
    if (blocks_) return blocks_->totals();
    if (on_gpu_) return on_gpu_->totals();
    return threaded_ ? threaded_->totals() : encoder_->totals();
  }

  // Returns the next frame. It and its extents last until the next call.
  Bytes next();
  [[nodiscard]] std::span<const Extent> extents() const { return extents_; }

 private:
  Bytes code();

  const Write& write_;
  uint64_t order_;
  Scratch& scratch_;
  std::unique_ptr<FrameWriter> encoder_;
  std::optional<BlockFeeder> blocks_;  // each of these three, if there, in place of encoder_
  std::optional<ThreadedEncoder> threaded_;
  std::optional<RunEncoder> on_gpu_;
  uint64_t done_ = 0;
  std::vector<Extent> extents_;
};

}  // namespace sluice::io
