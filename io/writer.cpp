#include "io/writer.h"

#include <fmt/core.h>

#include <algorithm>

#include "config/error.h"
#include "io/assembler.h"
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
    const size_t first = unindexed.size();
    batch.place(position, unindexed);
    for (const Extent& extent : std::span(unindexed).subspan(first)) {
      if (extent.offset < header.mirror.size()) start.add(extent);
    }
    queue.push(position, batch.bytes());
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
  Index start;  // enough to read the first bytes back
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
    const Bytes frame = maker.next();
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
  const Run first{0, state.header.mirror.size()};
  Assembler(state.storage).read(state.start, {&first, 1}, state.header.mirror);
  state.storage.sync();
  commit_header(state.storage, state.header);
  return state.header.stored_bytes;
}

}  // namespace sluice::io
