#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "engine/pipeline.h"
#include "engine/workers.h"
#include "io/format.h"
#include "io/frame_run.h"
#include "io/index.h"

namespace sluice::io {

// Puts logical bytes together from frames, and decodes only those that hold some of them.
class Assembler {
 public:
  explicit Assembler(const Storage& storage, unsigned threads = 1, bool on_gpu = false)
      : storage_(storage), threads_(threads), on_gpu_(on_gpu) {}

  // Fills `out` with `runs`, back to back. They ascend, and neither overlap nor are empty.
  void read(const Index& index, std::span<const Run> runs, MutableBytes out);

  // Reads a frame, checks it, and returns its header.
  FrameInfo load(const Reference& frame);

  // What was decoded since the last call.
  EncodeTotals take_totals();

 private:
  struct Decoded {
    Reference frame;
    Buffer bytes;
  };

  // What decodes a read's whole frames by its end. With neither, they are decoded at once.
  struct Later {
    std::optional<Workers> workers;
    std::optional<FrameRun> gpu;
  };

  void prefetch(std::span<const Extent> extents) const;
  void copy(const Extent& extent, uint64_t from, MutableBytes out, Later& later);
  const Buffer& decoded(const Reference& frame);
  void decode_loaded(MutableBytes out, Later* later = nullptr);

  const Storage& storage_;
  unsigned threads_;
  bool on_gpu_;
  Buffer loaded_;
  std::list<Decoded> recent_;  // newest first; small reads come back to the same frames
  EncodeTotals totals_;
};

}  // namespace sluice::io
