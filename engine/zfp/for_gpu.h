// What the engine asks of the CUDA plugin for `zfp` at a fixed rate.
#pragma once

#include "engine/gpu.h"
#include "engine/zfp/plan.h"

namespace sluice::zfp {

// Frames that follow each other, carry no values beside the stream, and begin alike but for their
// bounds and checksums. The plugin stops at the first that it cannot do as the CPU would.
struct GpuRun {
  Type type = Type::f32;
  Layout layout{};
  uint32_t cell_bits = 0;
  uint32_t frames = 0;
  uint32_t frame_bytes = 0;  // of each
  bool checksum = false;
  std::array<std::byte, kFrameHeaderBytes + kHeadBytes> start{};
  FillValues fill{};    // for encoding
  double absolute = 0;  // likewise: a bound that must hold, or 0
};

struct GpuProgress {
  uint32_t frames = 0;  // what lies behind these in the target may have been overwritten
  double largest_bound = 0;
};

}  // namespace sluice::zfp
