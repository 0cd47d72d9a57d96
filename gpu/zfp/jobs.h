// The arguments of the kernels for `zfp`.
#pragma once

#include "engine/zfp/for_gpu.h"
#include "engine/zfp/promise.h"
#include "gpu/layer.h"

namespace sluice::gpu::fixed_rate {

inline constexpr u32 kStartBytes = kFrameHeaderBytes + zfp::kHeadBytes;
inline constexpr u32 kCellWarps = 4;  // of a block, at most
inline constexpr u32 kChecksumWarps = 8;
inline constexpr u32 kChecksumBytes = kChecksumWarps * kLanes * 128;  // that a block takes
inline constexpr u32 kChecksumSharedBytes = 256 * sizeof(u32);

// In place of an error's bits: the CPU must do this frame.
inline constexpr u64 kRefused = ~u64{0};

// What the kernels find out about a frame. Zeros at first.
struct Findings {
  u64 largest_error;  // the bits of a double
  u32 checksum;
};

struct Frames {
  u8* first;
  u32 bytes;  // of each
  Findings* findings;
};

struct Cells {
  Frames frames;
  void* values;
  zfp::Layout layout;
  u32 cell_bits;
  u32 blocks_each;  // for a frame
  bool aligned;     // the rows of all cells are consecutive, and aligned to 16 bytes
};

// A thread's bits in shared memory: its cell, and one plane that runs over. Odd against conflicts.
constexpr u32 row_words(u32 cell_bits) { return (cell_bits / 32 + 8) | 1; }

constexpr u32 warp_words(u32 width, u32 cell_size, u32 cell_bits) {
  return kLanes * (width / 4 * cell_size + row_words(cell_bits));
}

// Each thread takes one cell, and needs many registers for it.
template <class Real, u32 kDimensions>
struct EncodeCellsJob : Cells {
  static constexpr u32 kMostThreads = kCellWarps * kLanes;
  zfp::Mask<Real> mask;
};

template <class Real, u32 kDimensions>
struct DecodeCellsJob : Cells {
  static constexpr u32 kMostThreads = kCellWarps * kLanes;
};

// One warp for each frame. It reports the bits of the frame's bound, or kRefused.
struct FrameEnds {
  Frames frames;
  Type type;
  u32 stream_end;
  std::array<u32, kStartBytes / 4> start;
  u64* reports;
};
struct SealFramesJob : FrameEnds {};
struct CompareStartsJob : FrameEnds {};  // leaves kRefused in the findings instead
struct CheckFramesJob : FrameEnds {};

// Adds each frame's checksum to its findings, or else to its header.
struct ChecksumJob {
  Frames frames;
  u32 blocks_each;
  bool seals;
};

}  // namespace sluice::gpu::fixed_rate
