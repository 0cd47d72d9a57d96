#include "engine/chunk_encoder.h"

#include <algorithm>

#include "engine/fp_environment.h"
#include "engine/resident_message.h"
#include "engine/verification.h"

namespace sluice {
namespace {

bool uses_gpu(const Coding& coding) {
  return find_device(coding.device).kind() == DeviceKind::cuda &&
         codec_used(coding) != Codec::huffman;
}

pack::Planner planner_for(const Coding& coding, uint64_t bytes) {
  return in_default_fp_environment([&] {
    return pack::Planner(coding.type, coding.fill, coding.shape, coding.fields, bytes,
                         coding.mode.pwrel);
  });
}

}  // namespace

ChunkEncoder::ChunkEncoder(const Coding& coding, uint64_t message_bytes, ResidentMessage* resident)
    : type_(coding.type),
      checksum_(coding.checksum),
      verify_(coding.verify),
      pwrel_(coding.mode.pwrel),
      message_bytes_(message_bytes),
      resident_(resident),
      planner_(planner_for(coding, message_bytes)) {
  in_default_fp_environment([&] {
    if (codec_used(coding) == Codec::huffman) {
      huffman_ =
          std::make_unique<huffman::Encoder>(coding.shape, coding.fields, free_bound(coding));
    }
    if (uses_gpu(coding)) cuda_.emplace();
    if (is_fpga(coding.device)) fpga_.emplace(FpgaDevice::open(coding.device), type_);
    if (type_ == Type::bytes || !coding.mode.lossy()) return;
    exponent_ = pack::exponent_for(coding.mode, coding.range, width_of(type_));
    if (coding.mode.ratio > 0) rate_.emplace(coding, message_bytes);
  });
}

void ChunkEncoder::look_ahead(const ChunkSource& source) {
  if (rate_) in_default_fp_environment([&] { rate_->look_ahead(source, resident_); });
}

size_t ChunkEncoder::next_chunk_bytes() const {
  return std::min<uint64_t>(kChunkBytes, message_bytes_ - totals_.raw_bytes - handed_bytes_);
}

size_t ChunkEncoder::encode(Bytes chunk, MutableBytes frame) {
  return in_default_fp_environment([&] {
    begin_chunk();
    return finish(code(chunk, frame), chunk, frame);
  });
}

size_t ChunkEncoder::store(Bytes chunk, MutableBytes frame) {
  return in_default_fp_environment([&] {
    begin_chunk();
    return finish({}, chunk, frame);
  });
}

void ChunkEncoder::begin_chunk() {
  if (rate_ && start_ == Start::own) share_ = rate_->next_share();
}

ChunkCoder ChunkEncoder::coder_for(Bytes chunk, MutableBytes payload) {
  if (start_ == Start::own || start_ == Start::handed) planner_.look_at(chunk, resident_);
  if (huffman_ && start_ == Start::own) huffman_->next_chunk();
  const Device& device = cuda_ && resident_ == nullptr ? *cuda_ : cpu_device();
  return {device, planner_, chunk, payload, huffman_.get(), fpga_ ? &*fpga_ : nullptr};
}

Coded ChunkEncoder::code_with(const ChunkCoder& coder) {
  if (start_ == Start::planned) return planned_ ? coder.code(*planned_) : Coded{};
  return rate_ ? code_to_share(coder, share_) : coder.code(exponent_);
}

Coded ChunkEncoder::code(Bytes chunk, MutableBytes frame) {
  if (chunk.size() <= kFrameAlignment) return {};
  const ChunkCoder coder = coder_for(chunk, payload_room(chunk, frame));
  Coded coded = code_with(coder);
  if (coded.bytes == 0) return coded;
  const bool on_gpu = resident_ != nullptr ? resident_->write(coded.plan, coder.payload)
                                           : cuda_ && !cuda_->failed();
  if (on_gpu) coded.device = DeviceKind::cuda;
  if (fpga_) coded.device = fpga_->last_device();
  return coded;
}

size_t ChunkEncoder::finish(const Coded& coded, Bytes chunk, MutableBytes frame) {
  const bool stored = coded.bytes == 0;
  if (stored && resident_ != nullptr) resident_->fetch_all();
  if (stored) std::ranges::copy(chunk, frame.data() + kFrameHeaderBytes);
  const Codec codec = huffman_ ? Codec::huffman : Codec::pack;
  Header header{{type_, codec, stored, chunk.size(), 0, coded.bound()}, checksum_};
  header.pack = static_cast<const pack::Parameters&>(coded.plan);
  if (huffman_) header.pack.predictor = {0, 0};
  seal_frame(header, stored ? chunk.size() : coded.bytes, frame);
  const double error = verify_ ? verify_frame(frame, chunk, pwrel_) : 0;
  EncodeTotals made{header.raw_bytes, header.frame_bytes, header.bound, error};
  if (coded.device != DeviceKind::cpu) made.offloaded[coded.device] = chunk.size();
  count(made);
  return header.frame_bytes;
}

void ChunkEncoder::count(const EncodeTotals& frame) {
  last_frame_ = frame;
  totals_ += frame;
  if (!rate_ || start_ != Start::own) return;
  rate_->report(frame.frame_bytes);
  totals_.over_ratio = rate_->exceeded(totals_);
}

bool ChunkEncoder::can_hand_over(const Coding& coding) {
  const bool to_size = coding.type != Type::bytes && coding.mode.ratio > 0;
  return !codes_blocks(coding) && !uses_gpu(coding) && !(to_size && is_fpga(coding.device));
}

// Few chunks teach anything, and only those are read here.
void ChunkEncoder::hand_over(Bytes chunk, ChunkEncoder& helper) {
  if (huffman_) huffman_->next_chunk();
  const bool teaches = planner_.learns_from_next() || (huffman_ && huffman_->studies());
  in_default_fp_environment([&] {
    begin_chunk();
    if (!teaches || chunk.size() <= kFrameAlignment) return;
    planner_.look_at(chunk);
    const ChunkCoder coder{cpu_device(), planner_, chunk, {}, huffman_.get()};
    rate_ ? study_for_share(coder, share_) : coder.study(exponent_);
  });
  helper.share_ = share_;
  helper.planner_ = planner_;
  helper.start_ = teaches ? Start::studied : Start::handed;
  if (!teaches) planner_.skip();
  if (huffman_) helper.huffman_->follow(*huffman_);
  helper.totals_ = {.raw_bytes = totals_.raw_bytes + handed_bytes_};
  handed_bytes_ += chunk.size();
}

void ChunkEncoder::take_back(const ChunkEncoder& helper) {
  handed_bytes_ -= helper.last_frame_.raw_bytes;
  in_default_fp_environment([&] { count(helper.last_frame_); });
}

void ChunkEncoder::send_ahead(Bytes chunk, const std::shared_ptr<FpgaBatch>& batch) {
  if (chunk.size() <= kFrameAlignment) return;
  in_default_fp_environment([&] {
    planned_ = coder_for(chunk, {}).estimate(exponent_);
    start_ = Start::planned;
    if (planned_) fpga_->send_ahead(planned_->plan, huffman_.get(), chunk, batch);
  });
}

}  // namespace sluice
