#include "gpu/huffman/launch_decoder.h"

#include <algorithm>
#include <utility>

#include "gpu/huffman/decode_jobs.h"

namespace sluice::gpu {
namespace {

// Lists keep few warps busy, so a second block sums and writes meanwhile.
constexpr u32 kBlocksPerProcessor = 2;
constexpr u32 kWarps = 16;

constexpr u32 shared_bytes(u32 warps) {
  return kNotesBytes + warps * kTileBytes + sizeof(unhuff::Layout);
}

}  // namespace

void launch_huffman_decoder(Context& context, const DecodeJob& job) {
  auto* tables = context.code_tables.reserve<unhuff::CodeTables>(1);
  if (!std::exchange(context.has_code_tables, true)) {
    runtime::launch(CodeTablesJob{tables}, {huffman::kDictionaryBooks + 1, 1, 0}, context.code);
  }
  u32 warps = kWarps;
  while (shared_bytes(warps) > context.properties.shared_bytes_per_block) warps /= 2;
  const u32 blocks = std::min(job.count, kBlocksPerProcessor * context.properties.processors);
  runtime::launch(
      HuffmanDecodeJob{job, tables, context.huffman_words.reserve<unhuff::Scratch>(blocks)},
      {blocks, warps, shared_bytes(warps)}, context.code);
}

}  // namespace sluice::gpu
