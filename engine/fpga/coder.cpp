#include "engine/fpga/coder.h"

#include <utility>

#include "engine/huffman/layout.h"

namespace sluice {
namespace {

// A frame's header counts its padding too, and the host's choices go by the exact length.
size_t unpadded_length(const Header& header, Bytes payload) {
  if (header.codec == Codec::huffman) {
    const Bytes tail = huffman::read_layout(header.pack.mapping, header.raw_bytes, payload).tail;
    return tail.data() - payload.data();
  }
  const size_t tiles =
      divide_up(header.raw_bytes / pack::element_bytes(header.pack.mapping), pack::kTile);
  size_t length = tiles * sizeof(uint16_t);
  for (size_t tile = 0; tile < tiles && length <= payload.size(); ++tile) {
    length += load<uint16_t>(&payload[tile * sizeof(uint16_t)]);
  }
  return length;
}

// Empty if the chunk did not shrink. Throws an Error unless the frame answers the plan.
Bytes payload_of(Bytes frame, const fpga::Plan& plan) {
  const Header header = parse_header(frame);
  check_frame(header, frame);
  if (header.raw_bytes != plan.raw_bytes) throw_damaged_frame("it holds another chunk");
  if (header.stored) return {};
  const Bytes payload = frame.first(header.frame_bytes).subspan(kFrameHeaderBytes);
  const size_t length = unpadded_length(header, payload);
  if (round_up(length, kFrameAlignment) != payload.size()) {
    throw_damaged_frame("its tiles do not match their sizes");
  }
  return payload.first(length);
}

}  // namespace

void FpgaCoder::send_ahead(const pack::Plan& plan, huffman::Encoder* huffman, Bytes chunk,
                           const std::shared_ptr<FpgaBatch>& batch) {
  if (device_.failed() || !fpga::can_code(plan.mapping, chunk.size())) return;
  if (huffman == nullptr) {
    sent_ = fpga::plan_for_pack(type_, plan, chunk.size());
  } else {
    const auto [predictor, built] = huffman->decide(plan, chunk);
    sent_ = fpga::plan_for_huffman(type_, plan, chunk.size(), predictor, built ? &*built : nullptr);
  }
  job_ = batch->add({std::as_bytes(std::span(&sent_, 1)), chunk});
  batch_ = batch;
}

std::optional<pack::Packed> FpgaCoder::encode(const pack::Plan& plan, huffman::Encoder* huffman,
                                              Bytes chunk, MutableBytes payload) {
  last_device_ = DeviceKind::cpu;
  if (!batch_) {
    const auto alone = std::make_shared<FpgaBatch>(device_);
    send_ahead(plan, huffman, chunk, alone);
    alone->start();
  }
  const std::shared_ptr<FpgaBatch> batch = std::exchange(batch_, nullptr);
  const FpgaResult* result = batch ? batch->result(job_) : nullptr;
  if (result == nullptr) return std::nullopt;
  try {
    Bytes made = payload_of(result->output, sent_);
    if (made.size() > payload.size()) made = {};
    std::ranges::copy(made, payload.data());
    last_device_ = device_.kind();
    return pack::Packed{made.size(), result->listed};
  } catch (const Error& fault) {
    device_.fail({Cause::device, std::string("the FPGA's output is wrong: ") + fault.what()});
    return std::nullopt;
  }
}

}  // namespace sluice
