// Chunks to huffman frames. A block maps a chunk and chooses its predictor; then, each round, every
// warp codes one tile and moves it behind those of the warps before it.
#pragma once

#include "gpu/huffman/study.h"

namespace sluice::gpu {

// What lies around the tiles. Threads write a byte each.
struct HuffmanEnvelope {
  const MappedChunk& chunk;
  Lorenzo predictor;

  SLUICE_GPU u32 step_offset() const { return 1 + 2 * predictor.count; }
  SLUICE_GPU u32 head_bytes() const { return step_offset() + (chunk.grid != nullptr ? 8 : 0); }
  SLUICE_GPU u32 foot_bytes(bool carries) const {
    return (carries ? huffman::kCarriedBookBytes : 0) + chunk.tiling.tail;
  }

  SLUICE_GPU void write_head(bool carries, u8* out) const {
    const u32 i = thread();
    if (i == 0) {
      out[i] = predictor.count | (chunk.grid != nullptr ? huffman::kStepFlag : 0) |
               (carries ? huffman::kCarriedFlag : 0);
    } else if (i < step_offset()) {
      out[i] = static_cast<u8>(predictor.distances >> 8 * (i - 1));
    } else if (i < head_bytes()) {
      out[i] = static_cast<u8>(as<u64>(chunk.grid->step) >> 8 * (i - step_offset()));
    }
  }

  SLUICE_GPU void write_foot(bool carries, u8* out) const {
    const u32 i = thread();
    const SymbolCode* book = huffman_notes().built;
    if (carries && i < huffman::kCarriedBookBytes) {
      out[i] = book[2 * i].stated_length() | book[2 * i + 1].stated_length() << 4;
    }
    const Tiling& tiling = chunk.tiling;
    if (i >= tiling.tail) return;
    out[foot_bytes(carries) - tiling.tail + i] = chunk.values[tiling.elements * tiling.width + i];
  }
};

struct WrittenTile {
  u32 bytes = 0;
  u32 listed = 0;
  bool carries = false;
};

SLUICE_GPU WrittenTile write_tile(const HuffmanJob& job, const MappedChunk& chunk,
                                  Lorenzo predictor, u32 tile, u32* staged) {
  const Tiling& tiling = chunk.tiling;
  const u32 count = tiling.count(tile);
  if (count == 0) return {};
  const MappedChunk::Escaped escaped = huffman_notes().escaped[tile];
  const bool escapes = escaped != MappedChunk::Escaped::none;
  TileWriter writer(*job.dictionary, staged, count);
  SLUICE_ROLLED
  for (u32 which = 0; which < tiling.streams; ++which) {
    writer.write_stream(predictor.take_differences(chunk.stream(which), tile, count),
                        escapes && which + 1 == tiling.streams);
  }
  u32 listed = 0;
  if (escapes) {
    listed = writer.write_escapes(chunk.escapes(tile), escaped == MappedChunk::Escaped::alike,
                                  chunk.values + tiling.offset(tile), tiling.width);
  }
  return {writer.out.bits.finish(), listed, writer.out.carries};
}

// As huffman::Encoder::encode(). Sets `free_bound` to that of the free grid, or to 0.
SLUICE_GPU Packed encode_huffman(const HuffmanJob& job, const Plan& plan, u32 index, u8* payload,
                                 u32 room, double& free_bound) {
  const MappedChunk chunk = map_chunk(job, plan, index);
  free_bound = chunk.grid != nullptr ? job.settings.grids.bound : 0;
  HuffmanNotes& notes = huffman_notes();
  const HuffmanLesson& lesson =
      job.lessons[term_of(job.first_chunk + index) - term_of(job.first_chunk)];
  if (thread() < huffman::kSymbols) notes.built[thread()] = {lesson.book[thread()]};
  const Lorenzo predictor = choose_lorenzo(chunk.telling(plan), chunk.tiling.elements,
                                           candidate_distance(job.settings, lesson.axes, plan));
  const HuffmanEnvelope envelope{chunk, predictor};
  const u32 own_warp = uniform(warp());
  u32* const staged = job.staged + u64{block() * warps() + own_warp} * kStagedWords;
  u32 used = envelope.head_bytes();
  u32 listed = 0;
  bool carries = false;
  SLUICE_ROLLED
  for (u32 round = 0; round * warps() < chunk.tiling.tiles; ++round) {
    const WrittenTile tile = write_tile(job, chunk, predictor, round * warps() + own_warp, staged);
    listed += tile.listed;
    u32* lengths = notes.tile_bytes[round % 2];
    if (lane() == 0) lengths[own_warp] = tile.bytes;
    carries |= any_in_block(tile.carries);
    const u32 other = lane() < warps() ? lengths[lane()] : 0;
    u8* to = payload + used + warp_sum(lane() < own_warp ? other : 0);
    used += warp_sum(other);
    if (used + envelope.foot_bytes(carries) > room) return {};
    copy_unaligned(staged, tile.bytes, to);
  }
  envelope.write_head(carries, payload);
  envelope.write_foot(carries, payload + used);
  return {used + envelope.foot_bytes(carries), sum_of_warps(listed)};
}

SLUICE_GPU void encode_chunks(const HuffmanJob& job) {
  const EncodeJob& frames = job.frames;
  for_each_chunk(frames, [&](u32 index) {
    const u32 bytes = chunk_length(frames.chunks.bytes, index);
    u8* payload = frames.work.scratch[block()].frame + kHeaderBytes;
    double free_bound = 0;  // of the last try, which is the one that counts
    const Coded coded =
        try_mappings(frames.work.board->plans[index], bytes, false, [&](const Plan& plan) {
          return encode_huffman(job, plan, index, payload, (bytes - 1) & ~15U, free_bound);
        });
    Header header = header_for(frames, coded, bytes);
    if (coded.bytes != 0) {
      header.codec = FrameCodec::huffman;
      header.lag = 0;
      header.row = 0;
      if (free_bound > 0) header.bound = as<u64>(free_bound);
    }
    deliver_frame(frames, index, header, coded.bytes);
  });
}

SLUICE_GPU void run(const HuffmanEncodeJob& job) {
  if (job.studies_only) {
    study_terms(job);
  } else {
    encode_chunks(job);
  }
}

}  // namespace sluice::gpu
