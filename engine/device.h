// Something that codes chunks. The pipeline makes every choice, so all give the same bytes.
#pragma once

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "config/error.h"
#include "engine/device_bytes.h"
#include "engine/header.h"
#include "engine/pack/codec.h"

namespace sluice {

struct DeviceCost {
  double startup_seconds = 0;  // for each chunk, whatever its size
  double encode_bytes_per_second = 0;
  double decode_bytes_per_second = 0;
};

// All calls may come from several threads at once.
class Device {
 public:
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  [[nodiscard]] virtual DeviceKind kind() const = 0;
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual bool supports(Type type, Codec codec) const = 0;

  // On a smooth f32 field in cache, with a bound or without; measured at the first call.
  [[nodiscard]] virtual DeviceCost cost(bool lossy) const = 0;

  // As pack::encode() and pack::decode(), in any floating-point environment.
  [[nodiscard]] virtual pack::Packed encode(const pack::Plan& plan, Bytes chunk,
                                            MutableBytes payload) const = 0;
  [[nodiscard]] virtual size_t decode(const pack::Parameters& parameters, Bytes payload,
                                      MutableBytes chunk) const = 0;

 protected:
  Device() = default;
  // Devices are never destroyed: programs call MPI from their exit handlers.
  ~Device() = default;
};

const Device& cpu_device();

// Times a device that is sent its chunks: without a bound, and with one.
std::array<DeviceCost, 2> measure_costs(const Device& device);

// Sends each chunk to a GPU and its payload back; engine/buffers.h is much faster for long runs.
// Once the GPU has failed, the CPU codes in its place.
class CudaDevice final : public Device {
 public:
  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::cuda; }
  [[nodiscard]] std::string description() const override;
  [[nodiscard]] bool supports(Type type, Codec codec) const override;
  [[nodiscard]] DeviceCost cost(bool lossy) const override;
  [[nodiscard]] pack::Packed encode(const pack::Plan& plan, Bytes chunk,
                                    MutableBytes payload) const override;
  // On the CPU, which is done with one payload before a GPU has received it.
  [[nodiscard]] size_t decode(const pack::Parameters& parameters, Bytes payload,
                              MutableBytes chunk) const override;

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  mutable std::atomic<bool> failed_ = false;
};

// Those that are present and that `auto` may pick. Starts CUDA to find out.
std::vector<const Device*> devices();

// Throws an Error if a device that is named is absent.
const Device& find_device(DeviceKind kind);

// Code that has run only on an emulated GPU is used when `cuda` is named, and never by `auto`.
constexpr bool allows_unproven_gpu_code(DeviceKind asked) { return asked == DeviceKind::cuda; }

// The kernels for the 16-bit types and `pwrel` are such code.
constexpr bool gpu_codes(Type type, const Mode& mode, DeviceKind asked) {
  return allows_unproven_gpu_code(asked) || type == Type::bytes ||
         (!is_half(type) && mode.pwrel == 0);
}

}  // namespace sluice
