#include "engine/staging_buffer.h"

#include <bit>
#include <map>
#include <mutex>

#include "engine/cuda.h"

namespace sluice {
namespace {

constexpr size_t kShortestPinned = size_t{64} << 10;  // the driver copies less through its own
constexpr size_t kLongestPinned = size_t{128} << 20;
constexpr size_t kMostPinned = size_t{512} << 20;

// Freeing pinned memory stalls the whole GPU, so the pool only grows.
class PinnedPool {
 public:
  // Null if there is none to be had.
  std::byte* take(size_t capacity) {
    const std::scoped_lock lock(mutex_);
    while (const auto idle = idle_.extract(capacity)) {
      if (place_of(idle.mapped()).pinned) return idle.mapped();
      total_ -= capacity;  // the program has reset its GPU, which freed it
    }
    if (total_ + capacity > kMostPinned) return nullptr;
    try {
      std::byte* memory = cuda_plugin().allocate(capacity, true);
      total_ += capacity;
      return memory;
    } catch (const Error&) {
      return nullptr;
    }
  }

  void give_back(std::byte* memory, size_t capacity) {
    const std::scoped_lock lock(mutex_);
    idle_.emplace(capacity, memory);
  }

 private:
  std::mutex mutex_;
  std::multimap<size_t, std::byte*> idle_;
  size_t total_ = 0;
};

// Never destroyed: programs call MPI from their exit handlers.
PinnedPool& pinned_pool() {
  static auto* const pool = new PinnedPool;
  return *pool;
}

}  // namespace

StagingBuffer::StagingBuffer(size_t bytes) : bytes_(bytes) {
  if (bytes >= kShortestPinned && bytes <= kLongestPinned) {
    const size_t capacity = std::bit_ceil(bytes);
    memory_ = {pinned_pool().take(capacity), {capacity}};
  }
  if (!memory_) memory_ = {static_cast<std::byte*>(operator new(bytes)), {0}};
}

void StagingBuffer::Release::operator()(std::byte* memory) const {
  if (pinned_bytes == 0) {
    operator delete(memory);
  } else {
    pinned_pool().give_back(memory, pinned_bytes);
  }
}

}  // namespace sluice
