#include "gpu/huffman/launch_encoder.h"

#include "engine/huffman/dictionary_lengths.h"
#include "gpu/huffman/encode_jobs.h"

namespace sluice::gpu {
namespace {

void fill_tables(EncodeDictionary& tables) {
  for (size_t book = 0; book < huffman::kDictionaryBooks; ++book) {
    const huffman::Lengths lengths = huffman::dictionary_lengths(book);
    const huffman::Codes codes = huffman::canonical_codes(lengths);
    for (size_t symbol = 0; symbol < huffman::kSymbols; ++symbol) {
      tables.codes[book][symbol] = SymbolCode::of(lengths, codes, symbol);
    }
  }
  for (size_t scale = 0; scale < EncodeDictionary::kScales; ++scale) {
    for (size_t symbol = 0; symbol < huffman::kSymbols; ++symbol) {
      for (size_t k = 0; k < huffman::kCandidates; ++k) {
        tables.bits[scale][symbol][k] = tables.codes[scale * huffman::kFamilies + k][symbol].bits();
      }
    }
  }
}

// The first call also loads the kernels.
const EncodeDictionary* dictionary_on(Context& context) {
  HuffmanRooms& rooms = context.huffman_encoder;
  auto* on_device = rooms.dictionary.reserve<EncodeDictionary>(1);
  if (rooms.has_dictionary) return on_device;
  runtime::load_huffman_encoder(context.properties);
  const auto tables = std::make_unique<EncodeDictionary>();
  fill_tables(*tables);
  runtime::copy(tables.get(), sizeof *tables, on_device, context.code);
  runtime::finish(context.code);
  rooms.has_dictionary = true;
  return on_device;
}

}  // namespace

void launch_huffman(Context& context, const GpuHuffman& settings, const HuffmanLesson& lesson,
                    u64 first_chunk, const EncodeJob& frames, runtime::Shape shape) {
  HuffmanRooms& rooms = context.huffman_encoder;
  const auto terms =
      static_cast<u32>(term_of(first_chunk + frames.chunks.count - 1) - term_of(first_chunk) + 1);
  const u32 chunk_words = kChunk / (is_half(frames.chunks.type) ? 2 : 4);
  const size_t blocks = shape.blocks;
  const HuffmanJob job{frames,
                       settings,
                       first_chunk,
                       terms,
                       dictionary_on(context),
                       rooms.studies.reserve<Study>(terms),
                       rooms.lessons.reserve<HuffmanLesson>(terms),
                       rooms.words.reserve<u32>(blocks * (chunk_words + chunk_words / kLanes)),
                       chunk_words,
                       rooms.staged.reserve<u32>(blocks * shape.warps * kStagedWords)};
  shape.shared_bytes = kNotesBytes + sizeof(HuffmanNotes) +
                       shape.warps * (kTileBytes + huffman::kSymbols * sizeof(SymbolCode));
  runtime::launch(HuffmanEncodeJob{job, true},
                  {std::min(shape.blocks, terms), shape.warps, shape.shared_bytes}, context.code);
  runtime::launch(LessonJob{job, lesson}, {terms, 1, 0}, context.code);
  runtime::launch(HuffmanEncodeJob{job, false}, shape, context.code);
}

}  // namespace sluice::gpu
