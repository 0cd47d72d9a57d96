#pragma once

#include <array>

#include "config/choices.h"

namespace sluice {

// The raw bytes that each device has coded in place of the CPU.
struct DeviceBytes {
  std::array<uint64_t, kDeviceKinds> counts;

  uint64_t& operator[](DeviceKind kind) { return counts[static_cast<size_t>(kind)]; }
  uint64_t operator[](DeviceKind kind) const { return counts[static_cast<size_t>(kind)]; }

  DeviceBytes& operator+=(const DeviceBytes& other) {
    for (const DeviceKind kind : kAccelerators) (*this)[kind] += other[kind];
    return *this;
  }

  // The one that had a part, or else the CPU.
  [[nodiscard]] DeviceKind device() const {
    for (const DeviceKind kind : kAccelerators) {
      if ((*this)[kind] > 0) return kind;
    }
    return DeviceKind::cpu;
  }
};

}  // namespace sluice
