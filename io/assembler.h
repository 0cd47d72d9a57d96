#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/frame_stream.h"
#include "engine/workers.h"
#include "io/format.h"
#include "io/frame_cache.h"
#include "io/index.h"
#include "io/read_ahead.h"

namespace sluice::io {

// Puts logical bytes together from frames, and decodes only those that hold some of them.
class Assembler {
 public:
  static constexpr uint64_t kCachedBytes = 5 * kBlockChunkBytes;

  explicit Assembler(const Storage& storage, unsigned threads = 1,
                     uint64_t most_cached_bytes = kCachedBytes)
      : storage_(storage), threads_(threads), cache_(most_cached_bytes) {}

  // Fills `out` with `runs`, back to back. They ascend, and neither overlap nor are empty.
  // `out` may be device memory.
  void read(const Index& index, std::span<const Run> runs, MutableBytes out,
            DeviceKind device = DeviceKind::automatic);

  // Reads a frame, checks it, and returns its header.
  FrameInfo load(const Reference& frame, Bytes read_ahead = {});

  // What was decoded since the last call.
  EncodeTotals take_totals();

 private:
  // Who fetches the frames of one read, and decodes the whole ones.
  struct Decoders {
    ReadAhead ahead;
    FrameReader reader;
    std::optional<Workers> workers{};
    bool to_device = false;
    bool on_gpu = false;  // for blocks
  };

  std::vector<Reference> frames_to_fetch(std::span<const Extent> extents);
  void copy(const Extent& extent, uint64_t from, MutableBytes out, Decoders& decoders);
  const Buffer& cache_loaded(const Reference& frame, Decoders& decoders);
  void decode_loaded(MutableBytes out, Decoders& decoders);
  FrameInfo decode_loaded_block(MutableBytes out, const Decoders& decoders);
  void count(const FrameInfo& info);

  const Storage& storage_;
  unsigned threads_;
  Buffer loaded_;
  FrameCache cache_;
  EncodeTotals totals_;
};

}  // namespace sluice::io
