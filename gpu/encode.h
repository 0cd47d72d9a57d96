// Chunks to frames. A block builds each frame in its scratch memory, learns from the blocks before
// it where the frame belongs, and moves it there.
#pragma once

#include "gpu/frames.h"
#include "gpu/pack/payload.h"

namespace sluice::gpu {

struct EncodeNotes {
  TileNotes tiles;
  u64 start;
  u64 largest_bound;  // as bits; only thread 0 uses it
  u32 ticket;
};

struct Coded {
  Plan plan{};
  u32 bytes = 0;  // 0 if the chunk is better stored
};

SLUICE_GPU Plan widen(Plan plan) {
  plan.mapping = pack::wider_than(plan.mapping, plan.exact);
  return pack::is_grid(plan.mapping) ? plan : Plan{plan.mapping, false, plan.lag, 0, plan.row, 0};
}

// As ChunkCoder::code(): tries wider mappings while a grid leaves too much to escapes, unless there
// is to be `one_try`. The last call of `encode` is the one whose payload counts.
template <class Encode>
SLUICE_GPU Coded try_mappings(ChunkPlan chosen, u32 bytes, bool one_try, Encode encode) {
  if (chosen.store) return {};
  const u32 expected = 2 * chosen.escapes + bytes / width_in(chosen.plan.mapping) / 64;
  Coded best;
  Plan plan = chosen.plan;
  for (bool last = one_try;;) {
    const Packed packed = encode(plan);
    if (last) return {plan, packed.bytes};
    const bool better = packed.bytes != 0 && (best.bytes == 0 || packed.bytes < best.bytes);
    if (better) best = {plan, packed.bytes};
    last = !pack::is_grid(plan.mapping) || (packed.bytes != 0 && packed.listed <= expected);
    if (last && (better || best.bytes == 0)) return best;
    plan = last ? best.plan : widen(plan);
  }
}

template <Mappings kMappings>
SLUICE_GPU Coded code_chunk(const EncodeJob& job, u32 index, const u8* chunk, u32 bytes,
                            u8* payload) {
  const ChunkPlan chosen =
      job.plan_given ? ChunkPlan{job.plan, 0, false} : job.work.board->plans[index];
  const u32 room = job.plan_given ? job.payload_room : (bytes - 1) & ~15U;
  return try_mappings(chosen, bytes, job.plan_given, [&](const Plan& plan) {
    const Packed packed =
        encode_payload<kMappings>(job.work, job.chunks.special, plan, chunk, bytes, payload, room,
                                  block_notes<EncodeNotes>().tiles);
    if (job.plan_given && thread() == 0) {
      job.work.outcome->payload_bytes = packed.bytes;
      job.work.outcome->listed = packed.listed;
    }
    return packed;
  });
}

SLUICE_GPU Header header_for(const EncodeJob& job, const Coded& coded, u32 bytes) {
  Header header{};
  header.magic = kMagic;
  header.version = kVersion;
  header.type = job.chunks.type;
  header.checksum = job.checksum;
  header.raw_bytes = bytes;
  header.frame_bytes = frame_length(coded.bytes == 0 ? bytes : coded.bytes);
  if (coded.bytes == 0) return header;
  header.codec = FrameCodec::pack;
  header.mapping =
      static_cast<Mapping>(pack::mapping_number({coded.plan.mapping, {}, 0, coded.plan.digits}));
  header.lag = coded.plan.lag;
  header.row = coded.plan.row;
  header.exponent = coded.plan.exponent;
  if (pack::is_grid(coded.plan.mapping) && !coded.plan.exact) {
    header.bound = as<u64>(Format<u64>::power(coded.plan.exponent) / 2);
  }
  return header;
}

// A chunk posts its frame's length, and later with this flag where the frame ends.
inline constexpr u64 kEndKnown = u64{1} << 62;

// By one warp: adds up lengths, back to a frame whose end is known.
SLUICE_GPU u64 find_start(const u64* notices, u32 index) {
  u64 start = 0;
  for (u32 end = index;; end -= kLanes) {
    const u64 notice = lane() < end ? await(notices[end - 1 - lane()]) : kEndKnown;
    const u32 known = ballot((notice & kEndKnown) != 0);
    start += warp_sum(lane() <= low_zeros(known) ? notice & ~kEndKnown : 0);
    if (known != 0) return start;
  }
}

// Completes the frame whose payload the block has made, or stores the chunk if that has no bytes.
SLUICE_GPU void deliver_frame(const EncodeJob& job, u32 index, const Header& header,
                              u32 payload_bytes) {
  const u8* chunk = job.chunks.values + u64{index} * kChunk;
  const u32 bytes = header.raw_bytes;
  u8* frame = job.work.scratch[block()].frame;
  u64* notices = job.work.board->frame_ends;
  if (thread() == 0) {
    post(notices[index], header.frame_bytes);
    place<Header>(frame) = header;
    u64& largest = block_notes<EncodeNotes>().largest_bound;
    largest = most(largest, header.bound);
  }
  sync_block();
  if (payload_bytes == 0) copy_bytes(chunk, bytes, frame + kHeaderBytes);
  const u32 padding = kHeaderBytes + (payload_bytes == 0 ? bytes : payload_bytes) + thread();
  if (padding < header.frame_bytes) frame[padding] = 0;
  if (job.checksum) {
    const u32 crc = frame_crc(frame, header.frame_bytes, block_words());
    if (thread() == 0) place<Header>(frame).crc = crc;
  }
  u64& start = block_notes<EncodeNotes>().start;
  if (warp() == 0) {
    const u64 found = find_start(notices, index);
    if (lane() == 0) {
      start = found;
      post(notices[index], (found + header.frame_bytes) | kEndKnown);
      if (index + 1 == job.chunks.count) job.work.outcome->frame_bytes = found + header.frame_bytes;
    }
  }
  sync_block();
  if (start + header.frame_bytes <= job.room) {
    copy_bytes(frame, header.frame_bytes, job.frames + start);
  }
}

template <class Encode>
SLUICE_GPU void for_each_chunk(const EncodeJob& job, Encode encode) {
  Board& board = *job.work.board;
  for (u32 i = thread(); block() == 0 && i < job.segments; i += threads()) board.segments[i] = {};
  auto& notes = block_notes<EncodeNotes>();
  if (thread() == 0) notes.largest_bound = 0;
  for (;;) {
    const u32 index = draw_ticket(&board.tickets, job.chunks.count + blocks(), notes.ticket);
    if (index >= job.chunks.count) break;
    encode(index);
  }
  if (thread() == 0) job.work.outcome->bounds[block()] = as<double>(notes.largest_bound);
}

template <Mappings kMappings>
SLUICE_GPU void encode_frames(const EncodeJob& job) {
  for_each_chunk(job, [&](u32 index) {
    const u8* chunk = job.chunks.values + u64{index} * kChunk;
    const u32 bytes = chunk_length(job.chunks.bytes, index);
    u8* payload = job.work.scratch[block()].frame + kHeaderBytes;
    const Coded coded = code_chunk<kMappings>(job, index, chunk, bytes, payload);
    deliver_frame(job, index, header_for(job, coded, bytes), coded.bytes);
  });
}

SLUICE_GPU void run(const EncodeJob& job) { encode_frames<Mappings::common>(job); }
SLUICE_GPU void run(const FullEncodeJob& job) { encode_frames<Mappings::all>(job); }

}  // namespace sluice::gpu
