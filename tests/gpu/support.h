// For tests that run on the emulated GPU and on a real one.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <string>

#include "engine/buffers.h"
#include "engine/cuda.h"
#include "engine/device.h"
#include "tests/engine/messages.h"
#include "tests/gpu/emulated_gpu.h"

namespace sluice::test {

// Null on a real GPU.
inline EmulatedGpu* emulated() {
  find_device(DeviceKind::cuda);
  return static_cast<EmulatedGpu*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), kEmulatedGpuSymbol));
}

inline int rounds(int few) {
  const char* factor = std::getenv("GPU_TEST_FACTOR");
  return few * (factor != nullptr ? std::stoi(factor) : emulated() != nullptr ? 1 : 20);
}

// A copy on the device, so many bytes off its alignment.
class OnDevice {
 public:
  explicit OnDevice(Bytes bytes, size_t skew = 0)
      : buffer_(skew + bytes.size(), CudaBuffer::Kind::device),
        bytes_(buffer_.bytes().subspan(skew)) {
    copy_buffer(bytes, bytes_);
  }

  [[nodiscard]] MutableBytes bytes() const { return bytes_; }
  [[nodiscard]] Source source() const { return {bytes_, place_of(bytes_.data())}; }
  [[nodiscard]] Target target() const { return {bytes_, place_of(bytes_.data())}; }
  [[nodiscard]] Buffer fetch() const {
    Buffer copy(bytes_.size());
    copy_buffer(bytes_, copy);
    return copy;
  }

 private:
  CudaBuffer buffer_;
  MutableBytes bytes_;
};

}  // namespace sluice::test
