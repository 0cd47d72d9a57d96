#include "transports/buffer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>
#include <new>
#include <vector>

namespace sluice {
namespace {

constexpr size_t kSmallest = 1024;
constexpr size_t kLargestPooled = size_t{1} << 20;
constexpr size_t kMostKept = size_t{128} << 20;  // of capacity; unused pages are never touched
constexpr std::align_val_t kAlignment{64};

struct Pool {
  std::mutex mutex;
  std::array<std::vector<std::byte*>, std::bit_width(kLargestPooled) + 1> free;
  size_t kept = 0;
};

Pool& pool() {
  static auto& instance = *new Pool;  // buffers may be freed after static destructors have run
  return instance;
}

}  // namespace

Buffer::Buffer(size_t at_least)
    : capacity_(at_least > kLargestPooled ? at_least
                                          : std::bit_ceil(std::max(at_least, kSmallest))) {
  if (capacity_ <= kLargestPooled) {
    Pool& shared = pool();
    const std::lock_guard hold(shared.mutex);
    if (auto& free = shared.free[std::bit_width(capacity_)]; !free.empty()) {
      data_ = free.back();
      free.pop_back();
      shared.kept -= capacity_;
      return;
    }
  }
  data_ = static_cast<std::byte*>(operator new(capacity_, kAlignment));
}

Buffer::~Buffer() {
  if (data_ == nullptr) return;
  if (capacity_ <= kLargestPooled) {
    Pool& shared = pool();
    const std::lock_guard hold(shared.mutex);
    if (shared.kept + capacity_ <= kMostKept) {
      shared.free[std::bit_width(capacity_)].push_back(data_);
      shared.kept += capacity_;
      return;
    }
  }
  operator delete(data_, kAlignment);
}

}  // namespace sluice
