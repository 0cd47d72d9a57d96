// Frames to chunks. Whatever the frames hold, nothing is read or written outside the buffers.
#pragma once

#include "gpu/frames.h"
#include "gpu/pack/payload.h"

namespace sluice::gpu {

// Returns false, in some threads at least, if the frame is not a sound one of this chunk.
template <bool kHuffman, Mappings kMappings = Mappings::all, class DecodePayload>
SLUICE_GPU bool decode_frame(const DecodeJob& job, u32 index, DecodePayload decode) {
  const u64 start = job.starts[index];
  const u64 end = job.starts[index + 1];
  if (end < start + kHeaderBytes) return false;
  const u8* frame = job.frames + (start - job.skipped);
  if constexpr (kHuffman) {
    if (at<Header>(frame).codec != FrameCodec::huffman) return true;
  }
  for (u64 i = 128 * thread(); i < end - start; i += 128 * threads()) prefetch(frame + i);
  const Header header = at<Header>(frame);
  if (!kHuffman && header.codec == FrameCodec::huffman) {
    if (thread() == 0) job.work.outcome->met_huffman = 1;
    return true;
  }
  if (kMappings == Mappings::common && !is_common(header.mapping)) {
    if (thread() == 0) job.work.outcome->uncommon = 1;
    return false;
  }
  const u32 bytes = chunk_length(job.bytes, index);
  if (!sound(header) || header.frame_bytes != end - start || header.raw_bytes != bytes)
    return false;
  if (header.checksum != 0 &&
      uniform(frame_crc(frame, header.frame_bytes, block_words())) != header.crc) {
    return false;
  }
  u8* chunk = job.values + u64{index} * kChunk;
  if (header.codec == FrameCodec::stored) {
    copy_bytes(frame + kHeaderBytes, bytes, chunk);
    return true;
  }
  Plan plan;
  read_plan(header, plan);
  return decode(plan, frame + kHeaderBytes, header.frame_bytes - kHeaderBytes, chunk, bytes);
}

// Takes either the huffman frames, or all others.
template <bool kHuffman, Mappings kMappings = Mappings::all, class DecodePayload>
SLUICE_GPU void decode_frames(const DecodeJob& job, DecodePayload decode) {
  for (;;) {
    const u32 index =
        draw_ticket(&job.work.board->tickets, job.count + blocks(), block_notes<u32>());
    if (index >= job.count) return;
    if (!decode_frame<kHuffman, kMappings>(job, index, decode) && lane() == 0)
      job.work.outcome->refused = 1;
  }
}

template <Mappings kMappings>
SLUICE_GPU void decode_pack_frames(const DecodeJob& job) {
  decode_frames<false, kMappings>(
      job, [&](const Plan& plan, const u8* payload, u32 payload_bytes, u8* chunk, u32 bytes) {
        return decode_payload<kMappings>(job.work, plan, payload, payload_bytes, chunk, bytes);
      });
}

SLUICE_GPU void run(const DecodeJob& job) { decode_pack_frames<Mappings::common>(job); }
SLUICE_GPU void run(const FullDecodeJob& job) { decode_pack_frames<Mappings::all>(job); }

}  // namespace sluice::gpu
