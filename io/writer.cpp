#include "io/writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "config/error.h"
#include "io/frame_maker.h"
#include "io/index_blocks.h"
#include "io/write_queue.h"

namespace sluice::io {
namespace {

constexpr size_t kBatchBytes = size_t{1} << 20;
constexpr size_t kMostUnindexed = 16384;  // extents kept in memory

}  // namespace

struct Writer::State {
  State(Storage& file, std::string_view text) : storage(file), queue(file), description(text) {}

  void flush_batch() {
    const uint64_t position = header.stored_bytes;
    header.stored_bytes += batch.size();
    batch.place(position, unindexed);
    queue.push(position, batch.bytes());
  }

  // For the first frame of a write. A block is too long to decode for a few bytes, so there the
  // mirror has them as they were written.
  void update_mirror(uint64_t offset, Bytes frame, const Source& source) {
    if (offset >= header.mirror.size()) return;
    const uint64_t held = read_frame_header(frame).raw_bytes;
    Buffer room(held > kChunkBytes ? header.mirror.size() : held);
    Bytes start = room;
    if (held > kChunkBytes) {
      start = source(0, room);
    } else {
      decode_frame(frame, room);
    }
    std::copy_n(start.begin(), std::min(start.size(), header.mirror.size() - offset),
                header.mirror.begin() + offset);
  }

  [[nodiscard]] BlockWriter next_blocks(std::span<const Extent> extents) const {
    BlockWriter blocks(header.stored_bytes, header.index);
    blocks.describe(description);
    blocks.add(extents);
    return blocks;
  }

  void flush_index() {
    next_blocks(unindexed).store(storage, header);
    unindexed.clear();
    description.clear();
    record_bytes = 0;
  }

  // What a write at `offset` has to pay for under ratio:N, besides its frames and their records.
  [[nodiscard]] uint64_t debt(uint64_t offset, double ratio) const {
    const Extent first{.offset = offset, .length = 1, .frame = {header.stored_bytes, 1, 0}};
    const uint64_t index = next_blocks({&first, 1}).finish().size() + record_bytes;
    const uint64_t used = header.stored_bytes + batch.size() + index;
    const auto earned = static_cast<uint64_t>(static_cast<double>(raw_bytes) / ratio);
    return used - std::min(used, earned);
  }

  Storage& storage;
  WriteQueue queue;
  std::string description;  // until it is stored
  Header header;
  Batch batch;
  FrameMaker::Scratch scratch;
  std::vector<Extent> unindexed;
  uint64_t writes = 0;
  uint64_t raw_bytes = 0;
  uint64_t record_bytes = 0;  // at most this much of the index is not stored yet
};

Writer::Writer(Storage& storage, std::string_view description) {
  if (description.size() > kMaxDescriptionBytes) {
    throw Error(Cause::bad_input, fmt::format("the description of {} is longer than {} bytes",
                                              storage.name(), kMaxDescriptionBytes));
  }
  state_ = std::make_unique<State>(storage, description);
  storage.truncate(0);
}

Writer::~Writer() = default;

EncodeTotals Writer::write(uint64_t offset, Bytes values, const Coding& coding) {
  return write(offset, values.size(), coding, [values](uint64_t done, MutableBytes scratch) {
    return values.subspan(done, scratch.size());
  });
}

EncodeTotals Writer::write(uint64_t offset, uint64_t bytes, const Coding& coding,
                           const Source& source) {
  State& state = *state_;
  if (offset > kMaxOffset || bytes > kMaxOffset - offset) {
    throw Error(Cause::bad_input,
                fmt::format("a write to {} ends past the largest offset", state.storage.name()));
  }
  if (bytes == 0) return {};
  Write write{bytes, coding, source, contiguous_from(offset)};
  write.coding.frame_overhead += kFollowingRecordBytes;
  if (coding.mode.ratio > 0) write.coding.message_overhead += state.debt(offset, coding.mode.ratio);

  FrameMaker maker(write, ++state.writes, state.scratch);
  if (offset != state.header.size) state.record_bytes += sizeof offset;
  while (!maker.finished()) {
    const bool first = maker.done() == 0;
    const Bytes frame = maker.next();
    if (first) state.update_mirror(offset, frame, source);
    state.batch.add(frame, maker.extents());
    state.record_bytes += kFollowingRecordBytes;
    if (state.batch.size() >= kBatchBytes) state.flush_batch();
    if (state.unindexed.size() >= kMostUnindexed) state.flush_index();
  }
  state.raw_bytes += bytes;
  state.header.size = std::max(state.header.size, offset + bytes);
  return maker.totals();
}

uint64_t Writer::commit() {
  State& state = *state_;
  state.flush_batch();
  state.queue.drain();
  state.flush_index();
  state.storage.sync();
  commit_header(state.storage, state.header);
  return state.header.stored_bytes;
}

}  // namespace sluice::io
