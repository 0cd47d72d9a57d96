// What the host hands to the kernels that encode huffman.
#pragma once

#include "engine/huffman/book_building.h"
#include "engine/huffman/choices.h"
#include "gpu/jobs.h"

namespace sluice::gpu {

// A symbol's entry in a book. One that has no code has the outlier's.
struct SymbolCode {
  u32 packed;

  static constexpr SymbolCode of(const huffman::Lengths& lengths, const huffman::Codes& codes,
                                 size_t symbol) {
    const size_t sent = lengths[symbol] == 0 ? 0 : symbol;
    return {codes[sent] | u32{lengths[symbol]} << 12 | u32{lengths[sent]} << 16 |
            huffman::coded_bits(lengths, symbol) << 24};
  }

  [[nodiscard]] constexpr u32 code() const { return packed & 0xfff; }
  [[nodiscard]] constexpr u32 stated_length() const { return packed >> 12 & 15; }
  [[nodiscard]] constexpr u32 length() const { return packed >> 16 & 255; }
  [[nodiscard]] constexpr u32 bits() const { return packed >> 24; }  // with the raw ones
};

struct EncodeDictionary {
  static constexpr size_t kScales =
      (huffman::kDictionaryBooks - huffman::kCandidates) / huffman::kFamilies + 1;

  // What a symbol takes in each of a scale's candidates, so that one load serves them all.
  alignas(16) u8 bits[kScales][huffman::kSymbols][16];
  SymbolCode codes[huffman::kDictionaryBooks][huffman::kSymbols];
};

// A term is the chunks from one that may be studied to the next.
constexpr u64 term_of(u64 chunk) {
  return chunk / huffman::kStudyEvery * 2 + (chunk % huffman::kStudyEvery >= huffman::kSecondStudy);
}
constexpr u64 term_start(u64 term) {
  return term / 2 * huffman::kStudyEvery + term % 2 * huffman::kSecondStudy;
}

// What the first chunk of a term has to offer. It depends on no other study.
struct Study {
  enum class Advice : u8 { not_studied, axes_only, dictionary, built_book };

  Advice advice;
  u64 good_enough_bits;
  huffman::Counts counts;
  HuffmanLesson lesson;
};

// Two streams, two lists of edges, all values, and the heads of all these.
inline constexpr u32 kStagedWords = (4 * huffman::kMaxListBytes + 8 * kTile + 128) / 4;
inline constexpr u32 kMostMappedTiles = kChunk / 2 / kTile;

// Shared memory, after the warps' tiles. A book for each warp follows.
struct alignas(16) HuffmanNotes {
  SymbolCode built[huffman::kSymbols];
  u32 last_words[kMostMappedTiles];
  u16 leading_escapes[kMostMappedTiles];
  enum class Escaped : u8 { none, alike, various } escaped[kMostMappedTiles];
  u32 tile_bytes[2][kMostWarps];  // of even and odd rounds
  u32 parts[kMostWarps];
};

struct HuffmanJob {
  EncodeJob frames;
  GpuHuffman settings;
  u64 first_chunk;  // of the launch, in its message
  u32 terms;
  const EncodeDictionary* dictionary;
  Study* studies;
  HuffmanLesson* lessons;  // in force in each term
  u32* words;              // for each block: `chunk_words` of them, and a bit for each
  u32 chunk_words;
  u32* staged;  // for each warp
};

// Blocks take terms to study, or else chunks to code, until none is left. The two share most of
// their code, and so one kernel.
struct HuffmanEncodeJob : HuffmanJob {
  bool studies_only;
};

// Comes between these two. A block of one warp for each term.
struct LessonJob : HuffmanJob {
  HuffmanLesson before;
};

}  // namespace sluice::gpu
