#include "engine/fpga/encoder.h"

#include <algorithm>

#include "engine/fpga/device.h"

namespace sluice {
namespace {

constexpr size_t kWindow = 2 * kFpgaRunChunks;

}  // namespace

bool FpgaEncoder::suits(const Coding& coding, uint64_t message_bytes) {
  const bool tapers = coding.type != Type::bytes && coding.mode.pwrel > 0;
  return is_fpga(coding.device) && message_bytes > kChunkBytes && !coding.mode.off &&
         !is_half(coding.type) && !tapers && ChunkEncoder::can_hand_over(coding);
}

FpgaEncoder::FpgaEncoder(Coding coding, uint64_t message_bytes, ChunkSource source)
    : coding_(std::move(coding)),
      message_bytes_(message_bytes),
      source_(std::move(source)),
      device_(FpgaDevice::open(coding_.device)),
      leader_(coding_, message_bytes) {}

// The first runs are short, so that the link starts soon.
void FpgaEncoder::start_run() {
  const auto batch = std::make_shared<FpgaBatch>(device_);
  const uint64_t end = started_ + std::min<uint64_t>(started_ + 1, kFpgaRunChunks);
  for (; started_ < end && leader_.next_chunk_bytes() > 0; ++started_) {
    if (slots_.size() < kWindow) slots_.emplace_back(coding_, message_bytes_);
    Slot& slot = slots_[started_ % kWindow];
    const MutableBytes scratch = std::span(*slot.scratch).first(leader_.next_chunk_bytes());
    slot.chunk = source_(started_ * kChunkBytes, scratch);
    leader_.hand_over(slot.chunk, slot.encoder);
    slot.encoder.send_ahead(slot.chunk, batch);
  }
  batch->start();
}

size_t FpgaEncoder::encode(MutableBytes frame) {
  while (started_ - given_ <= std::min<uint64_t>(2 * given_ + 1, kFpgaRunChunks) &&
         leader_.next_chunk_bytes() > 0) {
    start_run();
  }
  Slot& slot = slots_[given_ % kWindow];
  const size_t bytes = slot.encoder.encode(slot.chunk, frame);
  leader_.take_back(slot.encoder);
  ++given_;
  return bytes;
}

}  // namespace sluice
