#include "engine/device.h"

#include "config/error.h"

namespace sluice {

std::vector<const Device*> devices() { return {&cpu_device()}; }

const Device& find_device(DeviceKind kind) {
  if (kind == DeviceKind::automatic || kind == DeviceKind::cpu) return cpu_device();
  throw Error(Cause::device, "the device that was asked for is absent; this build has only cpu");
}

}  // namespace sluice
