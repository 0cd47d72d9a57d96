// The size header of a frame. docs/frame-format.md specifies every bit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "config/choices.h"

namespace sluice {

using Bytes = std::span<const std::byte>;
using MutableBytes = std::span<std::byte>;

inline constexpr size_t kChunkBytes = size_t{256} << 10;  // input of a frame; the last may be less
inline constexpr size_t kBlockChunkBytes = size_t{32} << 20;  // the most that a block codec takes
inline constexpr size_t kFrameHeaderBytes = 32;

struct FrameInfo {
  Type type = Type::bytes;
  Codec codec = Codec::pack;
  bool stored = false;       // the chunk did not shrink and lies in the frame as it is
  uint64_t raw_bytes = 0;    // what it decodes to
  uint64_t frame_bytes = 0;  // its whole length, header included: a multiple of 16
  double bound = 0;          // no value moved further; 0 if all keep their bits
  double pwrel = 0;          // nor by more than this share of its size; 0 if that is not promised
};

// The room that encoding a chunk needs; a frame itself is at most 64 bytes longer than its chunk.
constexpr size_t frame_capacity(size_t raw_bytes) { return raw_bytes + raw_bytes / 8 + 4096; }

// Reads the header at the start of `bytes`, which need not hold the whole frame. Throws an Error
// if it is cut, damaged or of a later version.
FrameInfo read_frame_header(Bytes bytes);

}  // namespace sluice
