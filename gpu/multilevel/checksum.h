// The CRC-32C of long payloads. A team takes a span, counted from the end, and the host joins them.
#pragma once

#include "gpu/frames.h"
#include "gpu/multilevel/batch.h"

namespace sluice::gpu::ml {

SLUICE_GPU u32 crc_of_piece(const Checksum& part, u32 piece, const u32* table) {
  constexpr u32 kQuads = kCrcPiece / 4;
  const u32 end = part.bytes / sizeof(Quad) - piece * kQuads;
  u32 crc = end <= kQuads ? part.start : 0;
  for (u32 i = end - least(end, u32{kQuads}); i < end; ++i) {
    const Quad quad = at<Quad>(part.payload, i);
    SLUICE_UNROLL
    for (u32 byte = 0; byte < sizeof(Quad); ++byte) {
      if (byte % 4 == 0) crc ^= quad.item[byte / 4];
      crc = table[crc & 255] ^ (crc >> 8);
    }
  }
  return crc;
}

SLUICE_GPU void run(const ChecksumJob& job) {
  constexpr u32 kPieces = kCrcSpan / 4 / kCrcPiece;
  const Checksum& part = part_of(job);
  if (team_in(job) * kCrcSpan >= part.bytes) return;
  auto& shared = place<ChecksumShared>(shared_memory());
  u32 entry = thread();
  for (u32 bit = 0; bit < 8; ++bit) entry = times_x(entry);
  shared.table[thread()] = entry;
  sync_block();
  u32 total = 0;
  for (u32 i = thread(); i < kPieces; i += threads()) {
    const u32 piece = team_in(job) * kPieces + i;
    if (piece * kCrcPiece * 4 >= part.bytes) break;
    total ^= product(crc_of_piece(part, piece, shared.table.data()), kCrcFactors.past[i]);
  }
  total = warp_xor(total);
  if (lane() == 0) shared.totals[warp()] = total;
  sync_block();
  total = warp_xor(lane() < warps() ? shared.totals[lane()] : 0);
  if (thread() == 0) part.spans[team_in(job)] = total;
}

}  // namespace sluice::gpu::ml
