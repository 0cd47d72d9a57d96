// What the host hands to the kernels that decode huffman frames, and the memory that they use.
#pragma once

#include "engine/huffman/format.h"
#include "gpu/jobs.h"

namespace sluice::gpu::unhuff {

// A payload has most streams if its elements are 16 bits wide: one in each tile.
inline constexpr u32 kMostStreams = kChunk / 2 / kTile;
inline constexpr u32 kSections = 2;  // of a tile
// Sums along longer distances take a pass over device memory. The others run in shared memory.
inline constexpr u32 kLongestNear = 4 * kTile;

// By the next bits of a list: a code's length, 16 times its raw bits, 1024 times its leading ones.
using CodeTable = u16[1U << huffman::kLongestCode];

// The dictionary, and then a table that reads plain numbers.
struct CodeTables {
  CodeTable book[huffman::kDictionaryBooks + 1];
};

// Each stream can have a list of numbers and one of places, and each tile those of its sections.
enum ListKind : u8 { kNumbers, kPlaces, kEdges, kListKinds = kEdges + kSections };

struct List {
  u32 first_byte;
  u16 bytes;
  u16 count;  // 0 if there is no such list
  u16 book;
  u16 values;  // of an escape section; they follow the list
};

// In shared memory, after the warps' tiles. Streams are counted tile by tile.
struct Layout {
  double step;  // 0 if it is the header's
  u64 groups[kMostStreams];
  List lists[kListKinds][kMostStreams];
  u8 heads[kMostStreams];
  u32 distances[huffman::kMaxDistances];
  u32 distance_count;
  u32 carried_at;  // 0 if no codebook is carried
  u32 tail_at;
  CodeTable carried;
  u32 sums[2][kMostWarps * kLanes];
};

// Each block's own device memory.
struct alignas(128) Scratch {
  u32 words[kMostStreams][kTile];
  u32 masks[kListKinds - kPlaces][kMostStreams][kLanes];  // a bit for each place or edge
  u32 carries[2][huffman::kMaxDistances][kLongestNear];
};

}  // namespace sluice::gpu::unhuff

namespace sluice::gpu {

// A warp for each table.
struct CodeTablesJob {
  unhuff::CodeTables* tables;
};

// Decodes the frames that a DecodeJob passes over.
struct HuffmanDecodeJob : DecodeJob {
  const unhuff::CodeTables* tables;
  unhuff::Scratch* scratch;
};

}  // namespace sluice::gpu
