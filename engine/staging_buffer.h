#pragma once

#include <memory>

#include "engine/frame.h"

namespace sluice {

// Host memory for bytes on their way to or from a GPU. It comes from a pool of pinned memory, or
// is ordinary memory if it is short or the pool is spent. Thread-safe.
class StagingBuffer {
 public:
  StagingBuffer() = default;
  explicit StagingBuffer(size_t bytes);

  [[nodiscard]] MutableBytes bytes() const { return {memory_.get(), memory_ ? bytes_ : 0}; }

 private:
  struct Release {
    size_t pinned_bytes;  // 0 for ordinary memory
    void operator()(std::byte* memory) const;
  };

  std::unique_ptr<std::byte, Release> memory_;
  size_t bytes_ = 0;
};

}  // namespace sluice
