// What each multilevel kernel is given. A launch serves a batch of the codec's blocks, and has
// their descriptions among its arguments. Here a block of threads is called a team.
#pragma once

#include "engine/multilevel/lattice.h"
#include "engine/multilevel/promise.h"
#include "engine/multilevel/symbols.h"
#include "gpu/layer.h"

namespace sluice::gpu::ml {

namespace format = sluice::multilevel;

inline constexpr u32 kBatch = 16;  // the arguments of a launch hold 4 KiB
inline constexpr u32 kTeamWarps = 8;
inline constexpr u32 kTeamThreads = kTeamWarps * kLanes;
inline constexpr u32 kSegmentWarps = 4;  // fewer, to spread segments over all processors
inline constexpr u32 kMostSegments = 256;
inline constexpr u32 kTokens = format::kContexts * format::kSymbols;
inline constexpr u32 kStateWords = 2 * kLanes;

// Each block has equally many teams.
template <class Part>
struct Batch {
  std::array<Part, kBatch> parts{};
  u32 teams_each = 0;
};

// The encoder marks patches in a bitmap, and counts them for each stretch of values.
inline constexpr u32 kStretch = 32768;
inline constexpr u32 kMostStretches = format::kLargestBlock / sizeof(float) / kStretch;

// From the encoder to the host.
struct Tally {
  std::array<u32, kTokens> tokens;
  std::array<u32, kMostStretches> patches;
};

struct PatchMap {
  u32* bits = nullptr;
  Tally* tally = nullptr;
};

// From the host to the entropy coder.
struct Tables {
  std::array<u32, kTokens> ranges;
  std::array<u32, kMostSegments + 1> starts;  // of the segments to decode, in words
};

// Puts the origin in its place. For an encoder, also checks it and pads the codes.
struct Origin {
  u64 bits = 0;
  u32 width = 0;
  u8* known = nullptr;
  const u8* values = nullptr;  // null for a decoder
  PatchMap patches{};
  int32_t* padding = nullptr;
  u32 padding_codes = 0;
};
using OriginJob = Batch<Origin>;

// A pass sees the axes as: the one across, the other outer one, and the inner one.
struct Triple {
  u32 across = 0;
  u32 other = 0;
  u32 inner = 0;

  [[nodiscard]] constexpr u32 dot(const Triple& at) const {
    return across * at.across + other * at.other + inner * at.inner;
  }
};

// Each thread of a pass takes so many rows across, at one place in them.
inline constexpr u32 kRun = 4;

// One pass, from a dense array of the known points to one that also has the new points. All
// strides are per known point.
template <class Real, class Steps>
struct Refinement {
  const Real* before = nullptr;
  Real* after = nullptr;
  int32_t* codes = nullptr;
  const Real* values = nullptr;
  PatchMap patches{};
  Triple known{};  // the lengths of `before`
  Triple before_strides{}, after_strides{}, code_strides{}, value_strides{};
  u32 after_count = 0;  // points from here on are not stored
  u32 value_count = 0;
  u32 fresh = 0;  // new points along the axis
  bool along_inner = false;
  bool adds_across = false;
  u8 curve = 0;
  Steps steps{{.step = 1}, {}};
  format::Promise<Real> promise{{}, {}};

  [[nodiscard]] constexpr u32 runs() const { return (known.across + kRun - 1) / kRun; }
  [[nodiscard]] constexpr u32 threads() const { return runs() * known.other * known.inner; }
};

template <class Real, class Steps, bool kEncodes>
struct PassJob : Batch<Refinement<Real, Steps>> {};

struct Lanes {
  int32_t* codes = nullptr;
  u32 length = 0;
  u32 segments = 0;
};

struct Count {
  Lanes lanes{};
  u8* contexts = nullptr;  // one for each code
  Tally* tally = nullptr;
};
using CountJob = Batch<Count>;
inline constexpr u32 kCountSharedBytes = kTokens * sizeof(u32);

// A segment's words end where its room does.
struct Write {
  Lanes lanes{};
  const u8* contexts = nullptr;
  const Tables* tables = nullptr;
  u16* words = nullptr;
  u32 room_each = 0;
  u32* lengths = nullptr;
};
using WriteJob = Batch<Write>;
inline constexpr u32 kWriteSharedBytes = 2 * kTokens * sizeof(u32);

struct Read {
  Lanes lanes{};
  const Tables* tables = nullptr;
  const u8* words = nullptr;
  u32* damaged = nullptr;
};
using ReadJob = Batch<Read>;

inline constexpr u32 kBuckets = 512;  // of slots, in a context
inline constexpr u32 kRingWords = 1024;

struct ReadShared {
  std::array<u32, kTokens> ranges;
  std::array<u8, format::kContexts * kBuckets> first_symbols;
  std::array<std::array<u16, kRingWords>, kSegmentWarps> rings;
};

// From the bitmap to the two lists of a payload.
struct ListPatches {
  PatchMap map{};
  const u8* values = nullptr;
  u32 width = 0;
  u32 stretches = 0;
  u32 count = 0;
  u8* lists = nullptr;
};
using ListPatchesJob = Batch<ListPatches>;

struct ApplyPatches {
  const u8* lists = nullptr;
  u32 count = 0;
  u32 width = 0;
  u8* values = nullptr;
  u32 value_count = 0;
  u32* damaged = nullptr;
};
using ApplyPatchesJob = Batch<ApplyPatches>;

// Where the points of a pass lie among the values.
struct PassPlaces {
  u32 first_code = 0;
  u32 first_value = 0;
  u32 rows = 0;
  u32 row_length = 0;
  format::Axes strides{};
};

struct ApplyMarks {
  const int32_t* codes = nullptr;
  u32 code_count = 0;
  const PassPlaces* finest = nullptr;  // the coarser passes lie before it
  std::array<u64, format::kMarks> marks{};
  u32 width = 0;
  u8* values = nullptr;
  u32 value_count = 0;
};
using ApplyMarksJob = Batch<ApplyMarks>;
inline constexpr u32 kMarkCodesEach = 16;  // for a thread

inline constexpr u32 kCrcSpan = 256 << 10;  // bytes

struct Checksum {
  const u8* payload = nullptr;  // it and its length are multiples of 16
  u32 bytes = 0;
  u32 start = 0;  // the state after the header
  u32* spans = nullptr;
};
using ChecksumJob = Batch<Checksum>;

struct ChecksumShared {
  std::array<u32, kTeamThreads> table;
  std::array<u32, kTeamWarps> totals;
};
static_assert(kTeamThreads == 256);

// A team copies each piece, at any alignment.
struct Piece {
  const u8* from;
  u8* to;
  u32 bytes;
};
struct PiecesJob {
  const Piece* pieces;
};

struct GatherJob {
  const u8* block;
  u32 width;
  u32 count;
  const u32* positions;
  u8* values;
};

template <class Real, bool kEncodes>
using EvenPassJob = PassJob<Real, format::EvenSteps<Real>, kEncodes>;
template <class Real, bool kEncodes>
using TaperedPassJob = PassJob<Real, format::TaperedSteps<Real>, kEncodes>;

}  // namespace sluice::gpu::ml
