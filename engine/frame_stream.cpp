#include "engine/frame_stream.h"

#include <algorithm>
#include <utility>

#include "config/error.h"
#include "engine/buffers.h"
#include "engine/fpga/decoder.h"
#include "engine/fpga/encoder.h"

namespace sluice {
namespace {

// In chunks. A short first run lets the link start soon, and wastes little on a message that does
// not shrink. With their headers, both just fit a power of two.
constexpr size_t kFirstRun = 7;
constexpr size_t kLongestRun = 63;
constexpr size_t kMostHeldBytes = size_t{4} << 20;  // of frames that wait to be decoded

// The CPU is done with one chunk before a GPU has fetched it from the host.
constexpr size_t kShortestOffload = 2 * kChunkBytes;

}  // namespace

bool codes_in_runs(const Coding& coding, Bytes message) {
  if (message.data() == nullptr || coding.device == DeviceKind::cpu || coding.verify) return false;
  if (is_fpga(coding.device) || codes_blocks(coding)) return false;
  if (coding.device == DeviceKind::cuda) {
    return message.size() >= kShortestOffload || is_device_memory(message.data());
  }
  return gpu_codes(coding.type, coding.mode, coding.device) &&
         codec_used(coding) != Codec::huffman && coding.mode.ratio == 0 &&
         is_device_memory(message.data());
}

FrameWriter::FrameWriter(const Coding& coding, uint64_t bytes, ChunkSource source,
                         const std::byte* memory)
    : bytes_(bytes), source_(std::move(source)) {
  if (memory != nullptr && codes_in_runs(coding, {memory, bytes})) {
    runs_ = std::make_unique<BufferEncoder>(coding, Bytes(memory, bytes));
  } else if (FpgaEncoder::suits(coding, bytes)) {
    fpga_ = std::make_unique<FpgaEncoder>(coding, bytes, source_);
  } else {
    chunks_.emplace(coding, bytes).look_ahead(source_);
  }
}

bool FrameWriter::takes_runs(const Coding& coding, uint64_t bytes, const std::byte* memory) {
  return (memory != nullptr && codes_in_runs(coding, {memory, bytes})) ||
         FpgaEncoder::suits(coding, bytes);
}

FrameWriter::FrameWriter(FrameWriter&& other) noexcept = default;
FrameWriter::~FrameWriter() = default;

size_t FrameWriter::next_chunk_bytes() const {
  if (chunks_) return chunks_->next_chunk_bytes();
  return std::min<uint64_t>(kChunkBytes, bytes_ - totals().raw_bytes);
}

Bytes FrameWriter::fetch(MutableBytes scratch) const {
  return in_runs() ? Bytes() : source_(totals().raw_bytes, scratch.first(next_chunk_bytes()));
}

void FrameWriter::code_run() {
  const size_t chunks = given_.raw_bytes == 0 ? kFirstRun : kLongestRun;
  const size_t room = frames_capacity(std::min(chunks * kChunkBytes, runs_->bytes_left()));
  if (run_.bytes().size() < room) run_ = StagingBuffer(room);
  waiting_ = run_.bytes().first(runs_->encode(run_.bytes(), chunks));
}

size_t FrameWriter::encode(Bytes chunk, MutableBytes frame) {
  if (chunks_) return chunks_->encode(chunk, frame);
  if (fpga_) {
    const size_t bytes = fpga_->encode(frame);
    given_ = fpga_->totals();
    if (given_.raw_bytes == bytes_) fpga_.reset();
    return bytes;
  }
  if (waiting_.empty()) code_run();
  const FrameInfo info = read_frame_header(waiting_);
  std::ranges::copy(waiting_.first(info.frame_bytes), frame.data());
  waiting_ = waiting_.subspan(info.frame_bytes);

  given_ = runs_->totals();
  given_.frame_bytes -= waiting_.size();
  given_.raw_bytes = std::min(bytes_, ++frames_given_ * kChunkBytes);
  uint64_t& on_gpu = given_.offloaded[DeviceKind::cuda];
  on_gpu = std::min(on_gpu, given_.raw_bytes);
  if (given_.raw_bytes == bytes_) run_ = {};
  return info.frame_bytes;
}

FrameReader::FrameReader(DeviceKind device) : device_(device) {}
FrameReader::FrameReader(FrameReader&& other) noexcept = default;
FrameReader::~FrameReader() = default;

FpgaDecoder& FrameReader::fpga() {
  if (!fpga_) fpga_ = std::make_unique<FpgaDecoder>(FpgaDevice::open(device_));
  return *fpga_;
}

bool FrameReader::holds_back(const std::byte* out) const {
  return device_ == DeviceKind::cuda || is_fpga(device_) || is_device_memory(out);
}

FrameInfo FrameReader::decode(Bytes frame, MutableBytes out) {
  if (!holds_back(out.data())) return decode_frame(frame, out);
  if (is_fpga(device_) && !is_device_memory(out.data())) return fpga().decode(frame, out);
  const FrameInfo info = read_frame_header(frame);
  if (info.frame_bytes > frame.size() || info.raw_bytes > out.size()) {
    throw Error(Cause::damaged, "a frame is cut, or holds more than there is room for");
  }
  const bool follows = out.data() == values_.data() + values_.size() &&
                       values_.size() % kChunkBytes == 0 &&
                       held_bytes_ + info.frame_bytes <= frames_.bytes().size();
  if (!follows) {
    flush();
    // A short chunk ends its run.
    frames_ = StagingBuffer(
        std::max<size_t>(info.frame_bytes, info.raw_bytes < kChunkBytes ? 0 : kMostHeldBytes));
    values_ = out.first(0);
  }
  std::ranges::copy(frame.first(info.frame_bytes), frames_.bytes().data() + held_bytes_);
  held_bytes_ += info.frame_bytes;
  values_ = {values_.data(), values_.size() + info.raw_bytes};
  return info;
}

FrameInfo FrameReader::decode_now(Bytes frame, MutableBytes out) {
  if (!is_fpga(device_)) return decode_frame(frame, out);
  const FrameInfo info = fpga().decode(frame, out);
  fpga_->flush();
  return info;
}

DeviceBytes FrameReader::offloaded() const {
  DeviceBytes all = on_gpu_;
  if (fpga_) all += fpga_->offloaded();
  return all;
}

void FrameReader::flush() {
  if (fpga_) fpga_->flush();
  if (held_bytes_ == 0) return;
  const StagingBuffer memory = std::exchange(frames_, {});
  const Bytes frames = memory.bytes().first(std::exchange(held_bytes_, 0));
  const MutableBytes values = std::exchange(values_, {});
  const bool worth_it = values.size() >= kShortestOffload || is_device_memory(values.data());
  const DeviceKind used = decode_buffer(frames, values, worth_it ? device_ : DeviceKind::cpu);
  if (used == DeviceKind::cuda) on_gpu_[used] += values.size();
}

}  // namespace sluice
