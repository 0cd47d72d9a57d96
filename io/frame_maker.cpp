#include "io/frame_maker.h"

namespace sluice::io {
namespace {

MutableBytes room_in(Buffer& buffer, size_t bytes) {
  if (buffer.size() < bytes) buffer.resize(bytes);
  return {buffer.data(), bytes};
}

bool lengthen(Extent& last, const Run& run) {
  if (last.count == 1 && run.offset == last.end()) {
    last.length += static_cast<uint32_t>(run.bytes);
    return true;
  }
  if (run.bytes != last.length || run.offset <= last.end()) return false;
  if (last.count == 1) last.stride = run.offset - last.offset;
  if (run.offset != last.offset + last.count * last.stride) return false;
  ++last.count;
  return true;
}

}  // namespace

Placement contiguous_from(uint64_t offset) {
  return [offset](uint64_t done, uint64_t bytes, const RunVisitor& visit) {
    visit({offset + done, bytes});
  };
}

void append_run(std::vector<Extent>& extents, const Run& run, uint64_t skip, uint64_t order) {
  if (!extents.empty() && extents.back().order == order && lengthen(extents.back(), run)) return;
  extents.push_back({.offset = run.offset,
                     .length = static_cast<uint32_t>(run.bytes),
                     .skip = skip,
                     .order = order});
}

void Batch::add(Bytes frame, std::span<const Extent> extents) {
  const Reference reference = refer_to(frame, bytes_.size());
  bytes_.insert(bytes_.end(), frame.begin(), frame.end());
  for (const Extent& extent : extents) extents_.emplace_back(extent).frame = reference;
}

void Batch::place(uint64_t position, std::vector<Extent>& placed) {
  for (const Extent& extent : extents_) placed.emplace_back(extent).frame.position += position;
  extents_.clear();
}

FrameMaker::FrameMaker(const Write& write, uint64_t order, Scratch& scratch)
    : write_(write), order_(order), scratch_(scratch) {
  if (codes_blocks(write.coding)) {
    blocks_.emplace(write.coding, write.bytes, write.source);
    return;
  }
  const bool off = write.coding.mode.off;
  const bool by_chunk = !off && !FrameWriter::takes_runs(write.coding, write.bytes, write.memory);
  if (by_chunk && RunEncoder::suits(write.coding, write.bytes)) {
    on_gpu_.emplace(write.coding, write.bytes, write.source);
  } else if (by_chunk && ThreadedEncoder::suits(write.coding, write.bytes)) {
    threaded_.emplace(write.coding, write.bytes, write.source);
  } else {
    encoder_ = std::make_unique<FrameWriter>(write.coding, write.bytes, std::cref(write.source),
                                             off ? nullptr : write.memory);
  }
}

Bytes FrameMaker::code() {
  if (blocks_) return blocks_->next();
  if (on_gpu_) return on_gpu_->next();
  if (threaded_) return threaded_->next();
  const size_t bytes = encoder_->next_chunk_bytes();
  const Bytes chunk = encoder_->fetch(room_in(scratch_.chunk, bytes));
  const MutableBytes frame = room_in(scratch_.frame, frame_capacity(bytes));
  const size_t length =
      write_.coding.mode.off ? encoder_->store(chunk, frame) : encoder_->encode(chunk, frame);
  return frame.first(length);
}

Bytes FrameMaker::next() {
  const Bytes frame = code();
  const uint64_t bytes = read_frame_header(frame).raw_bytes;
  extents_.clear();
  uint64_t skip = 0;
  write_.placement(done_, bytes, [&](const Run& run) {
    append_run(extents_, run, skip, order_);
    skip += run.bytes;
  });
  done_ += bytes;
  return frame;
}

}  // namespace sluice::io
