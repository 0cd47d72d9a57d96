// What the host hands to each kernel. Values are aligned to 16 bytes, and frames to 8.
#pragma once

#include "engine/gpu.h"
#include "engine/pack/word_sample.h"
#include "gpu/layer.h"

namespace sluice::gpu {

inline constexpr u32 kChunk = kChunkBytes;
inline constexpr u32 kTile = pack::kTile;
inline constexpr u32 kValueAlignment = 16;
inline constexpr u32 kFramesAlignment = 8;
inline constexpr u32 kMostWarps = 32;     // of a block
inline constexpr u32 kMostChunks = 8192;  // of a launch that encodes
inline constexpr u32 kMostSpans = kMostWarps * kLanes;
inline constexpr u32 kSearchEvery = 32;  // chunks, as in the CPU's planner
inline constexpr u32 kSecondSearch = 2;

// Shared memory: a block's notes, a tile for each warp, and then the words of one row.
inline constexpr u32 kNotesBytes = 2688;
inline constexpr u32 kTileWords = kTile + kTile / 8;  // padded against bank conflicts
inline constexpr u32 kTileBytes = 4 * kTileWords;

// Each block's own device memory.
struct alignas(128) Scratch {
  u8 frame[kFrameHeaderBytes + kChunk + 96];
  u32 long_row[2 * pack::kMaxRow];
  u32 first_stream[kMostWarps][kTileWords];
};

// SpecialValues, for either width; for a 16-bit type, those of its values as f32.
struct Special {
  u64 too_large;
  u64 fills[4];
};

struct Plan {
  pack::Mapping mapping;
  bool exact;
  u8 lag;
  u8 coarse_tiles;
  u16 row;
  int16_t exponent;
  u8 digits = 0;  // of a tapered grid
};

// The mappings that a kernel is built for. The others would cost the common ones registers.
enum class Mappings : u8 { common, all };

constexpr bool is_common(pack::Mapping mapping) { return mapping <= pack::Mapping::wide_grid64; }

struct ChunkPlan {
  Plan plan;
  u32 escapes;  // expected
  bool store;
};

// A segment is the chunks from one search of the planner to the next.
struct SegmentNotices {
  u64 fields, row_bytes, memory;
};

// Where the frames that start in one part of a buffer begin and end.
struct Span {
  u64 first, end;
  u32 frames;
};

// Device memory that all blocks share. It starts as zeros, and kernels leave it ready for the next.
struct Board {
  u32 tickets;
  SegmentNotices segments[kMostChunks / kSearchEvery + 2];
  u64 frame_ends[kMostChunks];
  ChunkPlan plans[kMostChunks];
  Span spans[kMostSpans];
  Range chunk_ranges[kMostChunks];
};

inline constexpr u32 kMostRangeBlocks = 512;
inline constexpr u32 kMostCoderBlocks = 1024;

// Host memory, into which kernels write.
struct Outcome {
  u64 frame_bytes;
  PlannerMemory memory;
  HuffmanLesson lesson;
  u32 payload_bytes, listed;  // under a given plan
  u32 row;
  u32 uncommon;     // the decoder met a mapping that it is not built for
  u32 refused;      // by the decoder
  u32 met_huffman;  // frames, which a DecodeJob passes over
  Range ranges[kMostRangeBlocks];
  double bounds[kMostCoderBlocks];  // the largest of each block's frames
};

struct Workspace {
  Board* board;
  Scratch* scratch;
  Outcome* outcome;
  u32 row_words;  // that fit into shared memory
};

struct Chunks {
  const u8* values;
  u64 bytes;
  u32 count;
  Type type;
  Special special;
};

// A block for each segment.
struct PlanJob {
  Workspace work;
  Chunks chunks;
  Special standard32, standard64;
  PlannerMemory memory;
  u64 message_bytes;
  int exponent;
  bool lossy, shape_given;
};

// Blocks take chunks until none is left.
struct EncodeJob {
  Workspace work;
  Chunks chunks;
  u8* frames;
  u64 room;
  u32 segments;
  bool checksum;
  bool plan_given;  // for a single chunk, whose payload may then take `payload_room`
  Plan plan;
  u32 payload_room;
};

// Finds where frames start. A warp for each span, and then one block.
struct IndexJob {
  Workspace work;
  const u8* frames;
  u64 bytes;
  u64* starts;  // one more than there are frames
  u32 count;
  u32 spans;  // 0 walks the frames one by one
};
struct ScanJob : IndexJob {};

// Blocks take frames until none is left.
struct DecodeJob {
  Workspace work;
  const u8* frames;
  u64 skipped;  // bytes that `starts` counts before `frames`
  const u64* starts;
  u8* values;
  u64 bytes;
  u32 count;
};

struct RangeJob {
  Workspace work;
  Chunks chunks;
};

// A block for each chunk, which leaves its range on the board.
struct ChunkRangeJob : RangeJob {};

// One block finds the range of a chunk, and gathers runs of 32 elements.
struct SampleJob : RangeJob {
  u8* runs;
  u32 count;
  u32 starts[pack::kMostSampleRuns];
};

// One block searches a chunk for its row.
struct RowJob : RangeJob {
  u32 lag, longest;
};

// These three take all mappings, and the jobs that they extend only the common ones.
struct FullPlanJob : PlanJob {
  Special as_f32;  // what the search for rows takes as missing in a 16-bit type
  int digits;      // of tapered grids, which need a ChunkRangeJob first; or negative
};
struct FullEncodeJob : EncodeJob {};
struct FullDecodeJob : DecodeJob {};

// Of the segment that holds a chunk, counted from the start of the message.
constexpr u64 segment_of(u64 chunk) { return chunk < kSecondSearch ? 0 : 1 + chunk / kSearchEvery; }
constexpr u64 segment_start(u64 segment) {
  return segment == 0 ? 0 : segment == 1 ? kSecondSearch : (segment - 1) * kSearchEvery;
}

}  // namespace sluice::gpu
