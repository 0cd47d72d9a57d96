#include <algorithm>
#include <chrono>

#include "engine/device.h"
#include "engine/fp_environment.h"
#include "engine/targets.h"

namespace sluice {
namespace {

template <class Work>
double least_seconds(Work work) {
  using Clock = std::chrono::steady_clock;
  auto least = Clock::duration::max();
  for (int round = 0; round < 4; ++round) {
    const auto start = Clock::now();
    work();
    least = std::min(least, Clock::now() - start);
  }
  return std::max(std::chrono::duration<double>(least).count(), 1e-9);
}

DeviceCost measure(bool lossy) {
  std::vector<float> field(16 * pack::kTile);
  for (size_t i = 0; i < field.size(); ++i) {
    field[i] = 1000 + static_cast<float>(i % 1000) * 0.1F + static_cast<float>(i * i % 61) / 7;
  }
  const MutableBytes chunk = std::as_writable_bytes(std::span(field));
  std::vector<std::byte> payload(2 * chunk.size());
  const pack::Plan plan{{lossy ? pack::Mapping::grid32 : pack::Mapping::bits32}};
  const auto bytes = static_cast<double>(chunk.size());
  const Bytes tile = chunk.first(pack::kTile * sizeof(float));
  return {least_seconds([&] { pack::encode(plan, tile, payload); }),
          bytes / least_seconds([&] { pack::encode(plan, chunk, payload); }),
          bytes / least_seconds([&] { pack::decode(plan, payload, chunk); })};
}

class CpuDevice final : public Device {
 public:
  [[nodiscard]] DeviceKind kind() const override { return DeviceKind::cpu; }
  [[nodiscard]] std::string description() const override {
    return "one core, " + std::string(cpu_target());
  }
  [[nodiscard]] bool supports(Type /*type*/, Codec /*codec*/) const override { return true; }

  [[nodiscard]] DeviceCost cost(bool lossy) const override {
    static const auto costs = in_default_fp_environment([] {
      return std::array{measure(false), measure(true)};
    });
    return costs[lossy ? 1 : 0];
  }

  [[nodiscard]] pack::Packed encode(const pack::Plan& plan, Bytes chunk,
                                    MutableBytes payload) const override {
    return in_default_fp_environment([&] { return pack::encode(plan, chunk, payload); });
  }

  [[nodiscard]] size_t decode(const pack::Parameters& parameters, Bytes payload,
                              MutableBytes chunk) const override {
    return in_default_fp_environment([&] { return pack::decode(parameters, payload, chunk); });
  }
};

}  // namespace

const Device& cpu_device() {
  static const CpuDevice device;
  return device;
}

}  // namespace sluice
