#include "io/block_feeder.h"

#include <utility>

#include "engine/workers.h"

namespace sluice::io {

BlockFeeder::BlockFeeder(const Coding& coding, uint64_t bytes, ChunkSource source)
    : encoder_(coding, bytes),
      bytes_(bytes),
      source_(std::move(source)),
      overlaps_(threads_for(coding.threads) > 1) {
  encoder_.look_ahead(source_);
  longest_ = encoder_.next_chunk_bytes();
}

// A block's length is known only once the one before is coded, but none is longer than the first.
Bytes BlockFeeder::fetch(uint64_t offset) {
  Room& room = blocks_[overlaps_ ? fetches_++ % 2 : 0];
  return source_(offset, room.take(std::min<uint64_t>(longest_, bytes_ - offset)));
}

Bytes BlockFeeder::next() {
  const size_t bytes = encoder_.next_chunk_bytes();
  const uint64_t end = totals().raw_bytes + bytes;
  longest_ = std::max(longest_, bytes);
  if (fetched_.size() < bytes) fetched_ = fetch(totals().raw_bytes);
  const Bytes block = std::exchange(fetched_, {}).first(bytes);
  const MutableBytes frame = frame_.take(frame_capacity(bytes));
  if (!overlaps_ || end == bytes_) return frame.first(encoder_.encode(block, frame));

  size_t length = 0;
  Workers coder(2);
  coder.add([&] { length = encoder_.encode(block, frame); });
  fetched_ = fetch(end);
  coder.finish_all();
  return frame.first(length);
}

}  // namespace sluice::io
