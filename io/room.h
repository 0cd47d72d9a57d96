#pragma once

#include <sys/mman.h>

#include <memory>
#include <new>

#include "engine/frame.h"

namespace sluice::io {

// Working memory that is not cleared, so only the pages that are used cost time and space.
class Room {
 public:
  // What the room held is lost if it has to grow.
  MutableBytes take(size_t bytes) {
    if (bytes > bytes_) {
      release();
      const bool large = bytes >= 2 * kLargePage;
      const std::align_val_t alignment{large ? kLargePage : kCacheLine};
      memory_ = {static_cast<std::byte*>(::operator new(bytes, alignment)), Free{alignment}};
      if (large) madvise(memory_.get(), bytes, MADV_HUGEPAGE);  // only a hint
      bytes_ = bytes;
    }
    return {memory_.get(), bytes};
  }

 private:
  static constexpr size_t kCacheLine = 64;
  static constexpr size_t kLargePage = size_t{2} << 20;

  struct Free {
    std::align_val_t alignment;
    void operator()(std::byte* memory) const { ::operator delete(memory, alignment); }
  };

  void release() {
    memory_.reset();
    bytes_ = 0;
  }

  std::unique_ptr<std::byte, Free> memory_;
  size_t bytes_ = 0;
};

}  // namespace sluice::io
