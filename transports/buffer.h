#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace sluice {

// Memory from a pool, so that a message costs neither an allocation nor page faults. The most
// recently freed block, which is still in cache, is used first. Thread-safe.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(size_t at_least);
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), capacity_(std::exchange(other.capacity_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(capacity_, other.capacity_);
    return *this;
  }
  ~Buffer();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] size_t capacity() const { return capacity_; }
  [[nodiscard]] std::span<std::byte> first(size_t bytes) const { return {data_, bytes}; }
  [[nodiscard]] std::span<std::byte> from(size_t offset) const {
    return {data_ + offset, capacity_ - offset};
  }

  // The part of the pool that holds `place` and all of its buffer; empty for other memory. It stays
  // mapped for good, so a network card needs to register it only once.
  static std::span<std::byte> slab_of(const std::byte* place);

 private:
  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
};

}  // namespace sluice
