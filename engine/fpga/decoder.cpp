#include "engine/fpga/decoder.h"

#include <utility>

#include "engine/fpga/plan.h"
#include "engine/pipeline.h"

namespace sluice {
namespace {

// A stored frame is one copy for the CPU.
bool suits_the_card(const Header& header) {
  return !header.stored && header.codec == Codec::pack &&
         fpga::can_code(header.pack.mapping, header.raw_bytes);
}

}  // namespace

FrameInfo FpgaDecoder::decode(Bytes frame, MutableBytes out) {
  const Header header = parse_header(frame);
  const bool for_card = suits_the_card(header) && !device_.failed();
  if ((!for_card && held_.empty()) || header.raw_bytes > out.size()) {
    return decode_frame(frame, out);
  }
  check_frame(header, frame);
  frame = frame.first(header.frame_bytes);
  Held& held = held_.emplace_back(Held{{frame.begin(), frame.end()}, out.first(header.raw_bytes)});
  if (for_card) {
    if (!filling_) filling_ = std::make_shared<FpgaBatch>(device_);
    held.batch = filling_;
    held.job = filling_->add({{}, held.frame});
  }
  if (++unstarted_ == kFpgaRunChunks) {
    start_run();
    while (held_.size() > kFpgaRunChunks) finish_oldest();
  }
  return static_cast<const FrameInfo&>(header);
}

void FpgaDecoder::flush() {
  start_run();
  while (!held_.empty()) finish_oldest();
}

void FpgaDecoder::start_run() {
  if (filling_) std::exchange(filling_, nullptr)->start();
  unstarted_ = 0;
}

// What the card refuses, the CPU decodes, or says what is wrong with it.
void FpgaDecoder::finish_oldest() {
  const Held held = std::move(held_.front());
  held_.pop_front();
  const FpgaResult* result = held.batch ? held.batch->result(held.job) : nullptr;
  if (result != nullptr && !result->refused && result->output.size() == held.out.size()) {
    std::ranges::copy(result->output, held.out.data());
    offloaded_[device_.kind()] += held.out.size();
    return;
  }
  try {
    decode_frame(held.frame, held.out);
  } catch (const Error&) {
    held_.clear();  // the caller may now free the places of the others
    throw;
  }
}

}  // namespace sluice
