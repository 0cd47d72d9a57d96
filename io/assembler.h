#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "engine/frame_stream.h"
#include "engine/workers.h"
#include "io/format.h"
#include "io/index.h"

namespace sluice::io {

// Puts logical bytes together from frames, and decodes only those that hold some of them.
class Assembler {
 public:
  explicit Assembler(const Storage& storage, unsigned threads = 1)
      : storage_(storage), threads_(threads) {}

  // Fills `out` with `runs`, back to back. They ascend, and neither overlap nor are empty.
  // `out` may be device memory.
  void read(const Index& index, std::span<const Run> runs, MutableBytes out,
            DeviceKind device = DeviceKind::automatic);

  // Reads a frame, checks it, and returns its header.
  FrameInfo load(const Reference& frame);

  // What was decoded since the last call.
  EncodeTotals take_totals();

 private:
  struct Decoded {
    Reference frame;
    Buffer bytes;
  };

  // Who decodes the whole frames of one read.
  struct Decoders {
    FrameReader reader;
    std::optional<Workers> workers{};
    bool to_device = false;
  };

  void prefetch(std::span<const Extent> extents) const;
  void copy(const Extent& extent, uint64_t from, MutableBytes out, Decoders& decoders);
  const Buffer& decoded(const Reference& frame);
  void decode_loaded(MutableBytes out, Decoders* decoders = nullptr);

  const Storage& storage_;
  unsigned threads_;
  Buffer loaded_;
  std::list<Decoded> recent_;  // newest first; small reads come back to the same frames
  EncodeTotals totals_;
};

}  // namespace sluice::io
