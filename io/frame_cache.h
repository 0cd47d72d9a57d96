#pragma once

#include <cstdint>
#include <list>
#include <unordered_map>
#include <unordered_set>

#include "io/format.h"

namespace sluice::io {

// Decoded frames that reads come back to. It stays small for a file that is read in the order in
// which it was written, and grows, up to a limit, whenever a frame that it dropped is needed again.
class FrameCache {
 public:
  explicit FrameCache(uint64_t most_bytes) : most_bytes_(most_bytes) {}

  // The result lasts until the next add().
  const Buffer* find(const Reference& frame);
  const Buffer& add(const Reference& frame, Buffer bytes);

  // The memory of the frame that was dropped last, if any.
  Buffer take_spare() { return std::move(spare_); }

 private:
  struct Entry {
    Reference frame;
    Buffer bytes;
  };
  struct Hash {
    size_t operator()(const Reference& frame) const noexcept { return frame.position; }
  };

  void drop_oldest();

  uint64_t most_bytes_;
  uint64_t allowed_bytes_ = uint64_t{4} << 20;
  uint64_t held_bytes_ = 0;
  std::list<Entry> entries_;  // last used first
  std::unordered_map<Reference, std::list<Entry>::iterator, Hash> places_;
  std::unordered_set<Reference, Hash> dropped_;
  Buffer spare_;
};

}  // namespace sluice::io
