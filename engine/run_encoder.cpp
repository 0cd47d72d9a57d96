#include "engine/run_encoder.h"

#include <algorithm>

#include "config/error.h"
#include "engine/cuda.h"
#include "engine/fp_environment.h"

namespace sluice {
namespace {

constexpr size_t kRunBytes = 64 * kChunkBytes;

GpuMessage require_message(const Coding& coding, uint64_t bytes) {
  const std::optional<GpuMessage> message = message_for_gpu(coding, bytes);
  if (!message) throw Error(Cause::bad_input, "a GPU cannot code this message in runs");
  return *message;
}

}  // namespace

bool RunEncoder::suits(const Coding& coding, uint64_t message_bytes) {
  return coding.device == DeviceKind::cuda && codec_used(coding) == Codec::huffman &&
         message_for_gpu(coding, message_bytes).has_value();
}

RunEncoder::RunEncoder(Coding coding, uint64_t message_bytes, ChunkSource source)
    : coding_(std::move(coding)),
      source_(std::move(source)),
      message_(require_message(coding_, message_bytes)),
      values_(std::min<uint64_t>(kRunBytes, message_bytes)),
      frames_(std::max(frames_capacity(values_.size()),
                       frame_capacity(std::min(kChunkBytes, values_.size())))) {}

void RunEncoder::code_run() {
  const size_t bytes = std::min<uint64_t>(kRunBytes, message_.bytes - totals_.raw_bytes);
  for (size_t done = 0; done < bytes; done += kChunkBytes) {
    const MutableBytes place(&values_[done], std::min(kChunkBytes, bytes - done));
    const Bytes chunk = source_(totals_.raw_bytes + done, place);
    if (chunk.data() != place.data()) std::ranges::copy(chunk, place.data());
  }
  try {
    const GpuFrames made = in_default_fp_environment([&] {
      return cuda_plugin().encode(message_, {Bytes(values_).first(bytes), {}}, {frames_, {}}, {});
    });
    message_.memory = made.memory;
    message_.lesson = made.lesson;
    waiting_ = Bytes(frames_).first(made.bytes);
  } catch (const Error& failure) {
    warn_of_handover(failure);
    hand_over();
  }
}

// An encoder learns from chunk to chunk, so the CPU goes over what the GPU has coded before it.
void RunEncoder::hand_over() {
  coding_.device = DeviceKind::cpu;
  Encoder& cpu = cpu_.emplace(coding_, message_.bytes);
  while (cpu.totals().raw_bytes < totals_.raw_bytes) code_chunk(cpu);
}

size_t RunEncoder::code_chunk(Encoder& cpu) {
  const MutableBytes scratch = std::span(values_).first(cpu.next_chunk_bytes());
  return cpu.encode(source_(cpu.totals().raw_bytes, scratch), frames_);
}

Bytes RunEncoder::next() {
  if (waiting_.empty() && !cpu_) code_run();
  if (cpu_) waiting_ = Bytes(frames_).first(code_chunk(*cpu_));
  const FrameInfo info = read_frame_header(waiting_);
  totals_ += {info.raw_bytes, info.frame_bytes, info.bound};
  totals_.offloaded[DeviceKind::cuda] += cpu_ ? 0 : info.raw_bytes;
  const Bytes frame = waiting_.first(info.frame_bytes);
  waiting_ = waiting_.subspan(info.frame_bytes);
  return frame;
}

}  // namespace sluice
