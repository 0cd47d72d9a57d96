// Headers and checksums of frames, on the device. docs/frame-format.md specifies them.
#pragma once

#include "gpu/jobs.h"
#include "gpu/warp.h"

namespace sluice::gpu {

enum class FrameCodec : u8 { stored, pack, huffman };

struct alignas(kFramesAlignment) Header {
  u16 magic;
  u8 version;
  FrameCodec codec;
  Type type;
  u8 checksum;
  pack::Mapping mapping;
  u8 lag;
  u32 raw_bytes;
  u32 frame_bytes;
  u64 bound;
  int16_t exponent;
  u16 row;
  u32 crc;
};
static_assert(sizeof(Header) == kFrameHeaderBytes);

inline constexpr u16 kMagic = 0xf5a7;
inline constexpr u8 kVersion = 1;
inline constexpr u32 kHeaderBytes = sizeof(Header);

SLUICE_GPU u32 frame_length(u32 payload_bytes) {
  return (kHeaderBytes + payload_bytes + 15) & ~15U;
}

SLUICE_GPU u32 chunk_length(u64 bytes, u32 chunk) {
  return static_cast<u32>(least<u64>(kChunk, bytes - u64{chunk} * kChunk));
}

// `header.mapping` is the number that a frame holds, which for a tapered grid is no Mapping.
SLUICE_GPU bool read_plan(const Header& header, Plan& plan) {
  pack::Parameters read;
  const bool known = pack::read_mapping_number(static_cast<u8>(header.mapping), header.type, read);
  plan = {read.mapping,
          false,
          header.lag,
          0,
          header.row,
          header.exponent,
          static_cast<u8>(read.digits)};
  return known;
}

SLUICE_GPU bool sound_pack(const Header& header) {
  Plan plan;
  if (!read_plan(header, plan) || header.lag > pack::kMaxLag) return false;
  if (header.row != 0 && (header.row < pack::kMinRow || header.row > pack::kMaxRow)) return false;
  if (!pack::is_grid(plan.mapping)) return header.exponent == 0 && header.bound == 0;
  const size_t width = pack::element_bytes(plan.mapping);
  return pack::type_of(plan.mapping) == header.type &&
         header.exponent >= pack::min_exponent(width) &&
         header.exponent <= pack::max_exponent(width) && header.bound < u64{0x7ff} << 52;
}

// What parse_header() accepts, except for empty chunks.
SLUICE_GPU bool sound(const Header& header) {
  if (header.magic != kMagic || header.version != kVersion || header.type > Type::bf16)
    return false;
  if (header.checksum > 1 || (header.checksum == 0 && header.crc != 0)) return false;
  if (header.raw_bytes == 0 || header.raw_bytes > kChunk) return false;
  const u32 stored_bytes = frame_length(header.raw_bytes);
  if (header.codec == FrameCodec::stored) {
    return header.frame_bytes == stored_bytes && header.mapping == pack::Mapping::ints &&
           header.lag == 0 && header.row == 0 && header.exponent == 0 && header.bound == 0;
  }
  if (header.codec == FrameCodec::huffman && (header.lag | header.row) != 0) return false;
  return header.codec <= FrameCodec::huffman && header.frame_bytes > kHeaderBytes &&
         header.frame_bytes <= stored_bytes && header.frame_bytes % 16 == 0 && sound_pack(header);
}

// The whole block copies; both ends are aligned to 8 bytes.
SLUICE_GPU void copy_bytes(const u8* from, u32 bytes, u8* to) {
  const u32 words = bytes / 8;
  for (u32 first = thread(); first < words; first += 4 * threads()) {
    u64 held[4] = {};
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      if (first + k * threads() < words) held[k] = at<u64>(from, first + k * threads());
    }
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) {
      if (first + k * threads() < words) place<u64>(to, first + k * threads()) = held[k];
    }
  }
  if (thread() < bytes % 8) to[8 * words + thread()] = from[8 * words + thread()];
}

// CRC-32C works on polynomials whose highest bit stands for x^0.
constexpr u32 times_x(u32 value) { return (value >> 1) ^ ((value & 1) != 0 ? 0x82f63b78 : 0); }

constexpr u32 product(u32 a, u32 b) {
  u32 result = 0;
  for (; a != 0; a <<= 1, b = times_x(b)) result ^= (a >> 31) != 0 ? b : 0;
  return result;
}

inline constexpr u32 kCrcPiece = 32;  // words

// The factor that moves a checksum past so many pieces.
struct CrcFactors {
  u32 past[(kChunk + kHeaderBytes) / 4 / kCrcPiece + 1]{};

  constexpr CrcFactors() {
    u32 step = 1U << 31;
    for (u32 bit = 0; bit < 32 * kCrcPiece; ++bit) step = times_x(step);
    u32 factor = 1U << 31;
    for (u32& entry : past) {
      entry = factor;
      factor = product(factor, step);
    }
  }
};
SLUICE_GPU_TABLE CrcFactors kCrcFactors;

// The checksum of a frame, by the whole block. Overwrites the first tile in shared memory.
SLUICE_GPU_CALL u32 frame_crc(const u8* frame, u32 bytes, u32* shared) {
  constexpr u32 kCrcWord = offsetof(Header, crc) / 4;
  u32* table = shared + kMostWarps;
  sync_block();
  for (u32 byte = thread(); byte < 256; byte += threads()) {
    u32 entry = byte;
    for (u32 bit = 0; bit < 8; ++bit) entry = times_x(entry);
    table[byte] = entry;
  }
  sync_block();
  const u32 words = bytes / 4 - 1;
  u32 total = 0;
  for (u32 piece = thread(); piece * kCrcPiece < words; piece += threads()) {
    const u32 end = words - piece * kCrcPiece;
    u32 crc = end <= kCrcPiece ? ~0U : 0;
    for (u32 i = end - least(end, kCrcPiece); i < end; ++i) {
      crc ^= at<u32>(frame, i < kCrcWord ? i : i + 1);
      SLUICE_UNROLL
      for (u32 k = 0; k < 4; ++k) crc = table[crc & 255] ^ (crc >> 8);
    }
    total ^= product(crc, kCrcFactors.past[piece]);
  }
  total = warp_xor(total);
  if (lane() == 0) shared[warp()] = total;
  sync_block();
  total = warp_xor(lane() < warps() ? shared[lane()] : 0);
  sync_block();
  return ~total;
}

}  // namespace sluice::gpu
