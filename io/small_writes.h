#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "io/frame_maker.h"

namespace sluice::io {

// Gathers small writes of each type into one frame. Every write keeps its own order and bound.
class SmallWrites {
 public:
  using Sink = std::function<void(Bytes frame, std::span<const Extent>, const EncodeTotals&)>;

  static constexpr uint64_t kLimit = kChunkBytes / 8;

  explicit SmallWrites(Sink sink) : sink_(std::move(sink)) {}

  void add(const Write& write, uint64_t order);
  void flush();

 private:
  struct Bucket {
    Coding coding;
    Buffer bytes;
    std::vector<Extent> extents;
  };

  void flush(Bucket& bucket);

  Sink sink_;
  std::array<Bucket, kTypeCount> buckets_;
};

}  // namespace sluice::io
