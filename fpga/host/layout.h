// The kernel's registers and buffers, as in fpga/rtl/kernel/kernel_pkg.sv and docs/fpga-card.md.
#pragma once

#include "engine/fpga/card.h"

namespace sluice::fpga {

inline constexpr size_t kBeatBytes = 64;
inline constexpr size_t kLongestFrame = kChunkBytes + kBeatBytes;
// Of the source and of the target. A job needs a few beats beside its chunk.
inline constexpr size_t kBufferBytes = kFpgaRunJobs * (kChunkBytes + 8 * kBeatBytes);

// The registers after the two addresses.
struct Arguments {
  uint32_t source_beats = 0;
  uint32_t target_beats = 0;
  uint32_t jobs = 0;
  uint32_t decode = 0;
  uint32_t tag = 0;
};

struct Trailer {
  uint32_t beats = 0;
  uint32_t bytes = 0;
  uint32_t listed = 0;
  uint32_t refused = 0;
};

struct Status {
  static constexpr uint32_t kMagic = 0x314b4c53;
  static constexpr uint32_t kReadFault = 1, kWriteFault = 2, kOverflow = 4;

  uint32_t magic = 0;
  uint32_t tag = 0;
  uint32_t faults = 0;
  uint32_t beats = 0;
  uint64_t cycles = 0;
};

}  // namespace sluice::fpga
