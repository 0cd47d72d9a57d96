#include "engine/device.h"

#include <chrono>

#include "engine/cuda.h"
#include "engine/fp_environment.h"
#include "engine/fpga/device.h"

namespace sluice {
namespace {

double seconds_to_encode(const Device& device, bool lossy, size_t count) {
  std::vector<float> field(count);
  for (size_t i = 0; i < count; ++i) field[i] = static_cast<float>(1000 + i % 1000 + i * i % 7);
  std::vector<std::byte> payload(count * sizeof(float));
  const pack::Plan plan{{lossy ? pack::Mapping::grid32 : pack::Mapping::bits32}};
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int round = 0; round < 4; ++round) {
    const auto start = std::chrono::steady_clock::now();
    (void)device.encode(plan, std::as_bytes(std::span(field)), payload);
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

const Device& cuda_device() {
  // Tried again at each call until it succeeds.
  static const CudaDevice* const device = [] {
    try {
      (void)cuda_plugin().description();
    } catch (const Error& error) {
      throw Error(Cause::device, std::string("cuda cannot be used: ") + error.what());
    }
    return new CudaDevice;
  }();
  return *device;
}

}  // namespace

std::array<DeviceCost, 2> measure_costs(const Device& device) {
  const auto measure = [&](bool lossy) {
    return DeviceCost{seconds_to_encode(device, lossy, pack::kTile),
                      kChunkBytes / seconds_to_encode(device, lossy, kChunkBytes / 4),
                      cpu_device().cost(lossy).decode_bytes_per_second};
  };
  return in_default_fp_environment([&] { return std::array{measure(false), measure(true)}; });
}

std::string CudaDevice::description() const { return cuda_plugin().description(); }

bool CudaDevice::supports(Type /*type*/, Codec codec) const {
  return codec == Codec::automatic || codec == Codec::pack;
}

DeviceCost CudaDevice::cost(bool lossy) const {
  static const auto costs = measure_costs(*this);
  return costs[lossy ? 1 : 0];
}

pack::Packed CudaDevice::encode(const pack::Plan& plan, Bytes chunk, MutableBytes payload) const {
  if (!failed_) {
    try {
      return in_default_fp_environment([&] {
        return cuda_plugin().encode(plan, {{chunk, {}}}, payload.size(), payload);
      });
    } catch (const Error& failure) {
      warn_of_handover(failure);
      failed_ = true;
    }
  }
  return cpu_device().encode(plan, chunk, payload);
}

size_t CudaDevice::decode(const pack::Parameters& parameters, Bytes payload,
                          MutableBytes chunk) const {
  return cpu_device().decode(parameters, payload, chunk);
}

std::vector<const Device*> devices() {
  try {
    return {&cpu_device(), &cuda_device()};
  } catch (const Error&) {
    return {&cpu_device()};
  }
}

const Device& find_device(DeviceKind kind) {
  if (is_fpga(kind)) return FpgaDevice::open(kind);
  return kind == DeviceKind::cuda ? cuda_device() : cpu_device();
}

}  // namespace sluice
