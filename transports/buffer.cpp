#include "transports/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <mutex>
#include <new>
#include <vector>

namespace sluice {
namespace {

constexpr size_t kSmallest = 1024;
constexpr size_t kSlabBytes = size_t{1} << 20;
constexpr size_t kPoolBytes = size_t{128} << 20;  // of addresses; unused pages are never touched
constexpr std::align_val_t kAlignment{64};

// One range of addresses, which is never given back. Each slab is cut into blocks of one size.
class Pool {
 public:
  Pool() {
    void* start = mmap(nullptr, kPoolBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) return;
    madvise(start, kPoolBytes, MADV_NOHUGEPAGE);  // most blocks are used only in part
    range_ = {static_cast<std::byte*>(start), kPoolBytes};
  }

  // Null if the pool is used up.
  std::byte* take(size_t capacity) {
    const std::lock_guard hold(mutex_);
    auto& free = free_[std::bit_width(capacity)];
    if (free.empty()) {
      if (used_ == range_.size()) return nullptr;
      used_ += kSlabBytes;
      for (size_t back = capacity; back <= kSlabBytes; back += capacity) {
        free.push_back(&range_[used_ - back]);
      }
    }
    std::byte* block = free.back();
    free.pop_back();
    return block;
  }

  void give_back(std::byte* block, size_t capacity) {
    const std::lock_guard hold(mutex_);
    free_[std::bit_width(capacity)].push_back(block);
  }

  [[nodiscard]] std::span<std::byte> slab_of(const std::byte* place) const {
    const size_t offset =
        reinterpret_cast<uintptr_t>(place) - reinterpret_cast<uintptr_t>(range_.data());
    if (offset >= range_.size()) return {};
    return range_.subspan(offset - offset % kSlabBytes, kSlabBytes);
  }

 private:
  std::mutex mutex_;
  std::span<std::byte> range_;
  size_t used_ = 0;
  std::array<std::vector<std::byte*>, std::bit_width(kSlabBytes) + 1> free_;
};

Pool& pool() {
  static auto& instance = *new Pool;  // buffers may be freed after static destructors have run
  return instance;
}

}  // namespace

Buffer::Buffer(size_t at_least)
    : capacity_(at_least > kSlabBytes ? at_least : std::bit_ceil(std::max(at_least, kSmallest))) {
  if (capacity_ <= kSlabBytes) data_ = pool().take(capacity_);
  if (data_ == nullptr) data_ = static_cast<std::byte*>(operator new(capacity_, kAlignment));
}

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  if (slab_of(data_).empty()) {
    operator delete(data_, kAlignment);
  } else {
    pool().give_back(data_, capacity_);
  }
}

std::span<std::byte> Buffer::slab_of(const std::byte* place) { return pool().slab_of(place); }

}  // namespace sluice
