#pragma once

#include <array>

#include "engine/pipeline.h"
#include "io/room.h"

namespace sluice::io {

// Codes one message of a block codec. With threads, it fetches a block while the one before is
// coded. The source is called only on the caller's thread. Holds two blocks and a frame at most.
class BlockFeeder {
 public:
  BlockFeeder(const Coding& coding, uint64_t bytes, ChunkSource source);

  // The next frame, which lasts until the next call.
  Bytes next();

  [[nodiscard]] const EncodeTotals& totals() const { return encoder_.totals(); }

 private:
  Bytes fetch(uint64_t offset);

  Encoder encoder_;
  uint64_t bytes_;
  ChunkSource source_;
  bool overlaps_;
  size_t longest_ = 0;
  std::array<Room, 2> blocks_;
  size_t fetches_ = 0;
  Bytes fetched_;  // starts with the next block
  Room frame_;
};

}  // namespace sluice::io
