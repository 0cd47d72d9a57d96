// Frames to chunks. Whatever the frames hold, nothing is read or written outside the buffers.
#pragma once

#include "gpu/frames.h"
#include "gpu/pack/payload.h"

namespace sluice::gpu {

// Returns false, in some threads at least, if the frame is not a sound one of this chunk.
SLUICE_GPU bool decode_frame(const DecodeJob& job, u32 index) {
  const u64 start = job.starts[index];
  const u64 end = job.starts[index + 1];
  if (end < start + kHeaderBytes) return false;
  const u8* frame = job.frames + (start - job.skipped);
  for (u64 i = 128 * thread(); i < end - start; i += 128 * threads()) prefetch(frame + i);
  const Header header = at<Header>(frame);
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
  const Plan plan{header.mapping, false, header.lag, 0, header.row, header.exponent};
  return decode_payload(job.work, plan, frame + kHeaderBytes, header.frame_bytes - kHeaderBytes,
                        chunk, bytes);
}

SLUICE_GPU void run(const DecodeJob& job) {
  for (;;) {
    const u32 index =
        draw_ticket(&job.work.board->tickets, job.count + blocks(), block_notes<u32>());
    if (index >= job.count) return;
    if (!decode_frame(job, index) && lane() == 0) job.work.outcome->refused = 1;
  }
}

}  // namespace sluice::gpu
