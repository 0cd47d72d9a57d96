// What tests can see and set in the emulated GPU.
#pragma once

#include <cstddef>

namespace sluice::test {

struct EmulatedGpu {
  int allocations = 0;
  int copies = 0;
  bool out_of_memory = false;
  int launches_left = -1;  // before they fail; negative for no end
  int launches = 0;
  size_t bus_bytes = 0;  // copied between host and device, or written to the host as frames
};

inline constexpr const char* kEmulatedGpuSymbol = "emulated_gpu";

}  // namespace sluice::test
