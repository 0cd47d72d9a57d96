#include "pmpi/p2p/batches.h"

#include <algorithm>
#include <chrono>

#include "pmpi/p2p/first_batch.h"

namespace sluice::pmpi {
namespace {

constexpr size_t kFullBatch = 2 * kPieceBytes;

// A piece costs about as much as coding a chunk, so small frames share one. A short message keeps
// its batches short, or coding, sending and decoding would not overlap. Beside a slower codec
// a piece is cheap, and the link must not wait.
size_t most_frames_for(Codec codec, uint64_t message_bytes) {
  if (codec == Codec::huffman || is_block_codec(codec)) return 1;
  return std::clamp<uint64_t>(message_bytes / kChunkBytes / 4, 1, 4);
}

Coding with_overheads(Coding coding) {
  coding.message_overhead = kFirstBatchStep;
  coding.frame_overhead = sizeof(BatchHeader);
  return coding;
}

}  // namespace

uint32_t next_message_number() {
  static uint32_t count = 0;
  return count++;
}

BatchMaker::BatchMaker(UserBuffer data, Coding coding, const BatchHeader& header)
    : data_(std::move(data)),
      most_frames_(most_frames_for(coding.codec, data_.size())),
      encoder_(data_.frames(with_overheads(std::move(coding)))),
      header_(header) {
  header_.message_bytes = data_.size();
  header_.sender = job.rank;
}

size_t BatchMaker::add_frame(MutableBytes room) {
  const size_t chunk_bytes = encoder_.next_chunk_bytes();
  const Buffer scratch(chunk_bytes);
  const Bytes chunk = encoder_.fetch(scratch.first(chunk_bytes));
  offset_ += chunk_bytes;
  const auto start = std::chrono::steady_clock::now();
  const size_t bytes = encoder_.encode(chunk, room);
  seconds_ += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return bytes;
}

Buffer BatchMaker::next() {
  // Nothing overlaps the first batch's coding or the last one's decoding, so both are short.
  const uint64_t chunks_left = (data_.size() - offset_) / kChunkBytes;
  const size_t frames = offset_ == 0 ? 1 : std::clamp<uint64_t>(chunks_left / 2, 1, most_frames_);
  Buffer batch(sizeof header_ + frame_capacity(encoder_.next_chunk_bytes()) +
               (frames > 1 ? kFullBatch : 0));
  size_t bytes = sizeof header_;
  for (size_t added = 0; added < frames && !finished(); ++added) {
    const size_t frame = add_frame(batch.from(bytes));
    bytes += frame;
    if (bytes + frame + frame / 16 > kFullBatch) break;
  }
  const uint64_t most_per_batch = most_frames_ * kChunkBytes;
  const uint64_t ahead = (data_.size() - offset_ + most_per_batch - 1) / most_per_batch;
  header_.ahead = static_cast<uint16_t>(std::min<uint64_t>(ahead, UINT16_MAX));
  header_.bytes = static_cast<uint32_t>(bytes);
  set_header(batch, header_);
  wire_bytes_ += bytes;
  return batch;
}

}  // namespace sluice::pmpi
