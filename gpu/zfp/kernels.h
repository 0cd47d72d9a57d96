// The kernels for `zfp`: those of its cells, and the ends and checksums of its frames.
#pragma once

#include "gpu/frames.h"
#include "gpu/zfp/cells.h"

namespace sluice::gpu::fixed_rate {

inline constexpr u32 kBoundWord = offsetof(Header, bound) / 4;
inline constexpr u32 kChecksumWord = offsetof(Header, crc) / 4;
inline constexpr u32 kNearPieces = 2048;

// The factor that moves a checksum past so many times kNearPieces.
struct FarFactors {
  u32 past[zfp::kLargestBlock / (4 * kCrcPiece * kNearPieces) + 1]{};

  constexpr FarFactors() {
    u32 step = 1U << 30;
    for (u32 bits = 1; bits < 32 * kCrcPiece * kNearPieces; bits *= 2) step = product(step, step);
    u32 factor = 1U << 31;
    for (u32& entry : past) {
      entry = factor;
      factor = product(factor, step);
    }
  }
};
SLUICE_GPU_TABLE FarFactors kFarFactors;

SLUICE_GPU u32* words_of(const Frames& frames, u32 frame) {
  return &place<u32>(frames.first + u64{frame} * frames.bytes);
}

// As zfp::bound_above().
SLUICE_GPU u64 bound_above(Type type, u64 error) {
  if (error == kRefused) return error;
  if (type == Type::f64) return error + 1;
  return as<u64>(double{as<float>(as<u32>(static_cast<float>(as<double>(error))) + 1)});
}

SLUICE_GPU void run(const SealFramesJob& job) {
  u32* frame = words_of(job.frames, block());
  const u64 bound = bound_above(job.type, job.frames.findings[block()].largest_error);
  const u32 i = lane();
  if (i < kStartBytes / 4) {
    frame[i] = i == kBoundWord       ? low_half(bound)
               : i == kBoundWord + 1 ? high_half(bound)
               : i == kChecksumWord  ? 0
                                     : job.start[i];
  }
  if (job.stream_end + 4 * i < job.frames.bytes) frame[job.stream_end / 4 + i] = 0;
  if (i == 0) job.reports[block()] = bound;
}

SLUICE_GPU void run(const CompareStartsJob& job) {
  const u32 i = lane();
  const bool fixed = i < kStartBytes / 4 && i / 2 != kBoundWord / 2 && i != kChecksumWord;
  const bool differs = ballot(fixed && words_of(job.frames, block())[i] != job.start[i]) != 0;
  if (differs && i == 0) job.frames.findings[block()].largest_error = kRefused;
}

SLUICE_GPU void run(const CheckFramesJob& job) {
  const u32* frame = words_of(job.frames, block());
  const Findings findings = job.frames.findings[block()];
  const u64 bound = joined(frame[kBoundWord], frame[kBoundWord + 1]);
  const bool sound = findings.largest_error == 0 && findings.checksum == frame[kChecksumWord] &&
                     bound < u64{0x7ff} << 52;
  if (lane() == 0) job.reports[block()] = sound ? bound : kRefused;
}

// A checksum is linear, so each piece adds its own. Pieces count from the frame's end.
SLUICE_GPU void run(const ChecksumJob& job) {
  static_assert(kChecksumBytes == kChecksumWarps * kLanes * kCrcPiece * 4);
  const u32 index = block() / job.blocks_each;
  if (job.frames.findings[index].largest_error == kRefused) return;
  u32* table = &place<u32>(shared_memory());
  u32 entry = thread();
  for (u32 bit = 0; bit < 8; ++bit) entry = times_x(entry);
  table[thread()] = entry;
  sync_block();
  u32* frame = words_of(job.frames, index);
  const u32 piece = block() % job.blocks_each * threads() + thread();
  const u32 words = job.frames.bytes / 4 - 1;
  const u32 end = words - least(words, piece * kCrcPiece);
  u32 crc = end != 0 && end <= kCrcPiece ? ~0U : 0;
  for (u32 i = end - least(end, kCrcPiece); i < end; ++i) {
    crc ^= frame[i < kChecksumWord ? i : i + 1];
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) crc = table[crc & 255] ^ (crc >> 8);
  }
  crc = warp_xor(product(crc, kCrcFactors.past[piece % kNearPieces]));
  if (lane() != 0) return;
  crc = product(crc, kFarFactors.past[piece / kNearPieces]);
  flip_at_once(job.seals ? &frame[kChecksumWord] : &job.frames.findings[index].checksum,
               piece == 0 ? ~crc : crc);
}

}  // namespace sluice::gpu::fixed_rate

// Within gpu::runtime, instantiates launch() for all of them.
#define SLUICE_ZFP_CELLS(Real, dimensions)                                                  \
  template void launch(const fixed_rate::EncodeCellsJob<Real, dimensions>&, Shape, Stream); \
  template void launch(const fixed_rate::DecodeCellsJob<Real, dimensions>&, Shape, Stream);
// clang-format off
#define SLUICE_ZFP_LAUNCHES \
  SLUICE_ZFP_CELLS(float, 1) SLUICE_ZFP_CELLS(float, 2) SLUICE_ZFP_CELLS(float, 3) \
  SLUICE_ZFP_CELLS(double, 1) SLUICE_ZFP_CELLS(double, 2) SLUICE_ZFP_CELLS(double, 3) \
  template void launch(const fixed_rate::SealFramesJob&, Shape, Stream); \
  template void launch(const fixed_rate::CompareStartsJob&, Shape, Stream); \
  template void launch(const fixed_rate::CheckFramesJob&, Shape, Stream); \
  template void launch(const fixed_rate::ChecksumJob&, Shape, Stream);
// clang-format on
