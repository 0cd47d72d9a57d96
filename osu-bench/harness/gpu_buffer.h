// Memory on an NVIDIA GPU. The driver is loaded at first use, so building needs no CUDA.
#pragma once

#include <cstddef>
#include <span>

namespace osu {

// The ranks of a host take its GPUs in turn. Collective; call it before any buffer is made.
void choose_gpu(bool wanted);

class GpuBuffer {
 public:
  explicit GpuBuffer(std::span<const std::byte> contents);
  GpuBuffer(const GpuBuffer&) = delete;
  GpuBuffer& operator=(const GpuBuffer&) = delete;
  ~GpuBuffer();

  [[nodiscard]] std::byte* data() const { return data_; }

  // Both return when the copy is done.
  void fill_from(std::span<const std::byte> host) const;
  void copy_to(std::span<std::byte> host, size_t offset) const;

 private:
  std::byte* data_ = nullptr;
};

}  // namespace osu
