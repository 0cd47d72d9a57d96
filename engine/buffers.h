// Whole runs of chunks, in buffers that may lie on a GPU. The frames are those of an Encoder.
// Calls return when their work is done, and never touch device memory from the host. If the GPU
// fails they go on with the CPU, after one warning; if it cannot even copy, they throw an Error.
#pragma once

#include <optional>

#include "engine/gpu.h"
#include "engine/header.h"
#include "engine/pipeline.h"
#include "engine/resident_message.h"

namespace sluice {

// In a process that has not loaded CUDA, this only reads a counter of the dynamic loader.
bool is_device_memory(const void* pointer);

// Copies all of `from` to the start of `to`, in any direction.
void copy_buffer(Bytes from, MutableBytes to, AfterStream after = {});

// Of the first frame. None if that is cut, damaged or holds more than `room`; decoding says which.
std::optional<Header> peek_header(Bytes frames, size_t room, AfterStream after = {});

// As extend_range(), with the coding's type, fill values, device and threads.
Range range_of_buffer(Bytes values, const Coding& coding, AfterStream after = {});

// Room that is always enough for the frames of so many bytes.
constexpr size_t frames_capacity(size_t raw_bytes) {
  return raw_bytes + (raw_bytes / kChunkBytes + 1) * kFrameHeaderBytes + 16;
}

// None if a GPU cannot code whole runs of such a message.
std::optional<GpuMessage> message_for_gpu(const Coding& coding, size_t bytes);

// Codes one message, a run of chunks at a time. A GPU codes if the coding names it, and threads
// share a run that is the whole message. The message must stay as it is until its last run is
// coded.
class BufferEncoder {
 public:
  BufferEncoder(Coding coding, Bytes message, AfterStream after = {});

  [[nodiscard]] size_t bytes_left() const { return message_.bytes.size() - totals_.raw_bytes; }

  // Codes the next chunks, at most so many, into frames that follow each other. Returns their
  // length. Throws an Error with Cause::no_space if they do not fit, which ends the message.
  size_t encode(MutableBytes frames, size_t most_chunks = SIZE_MAX);

  [[nodiscard]] const EncodeTotals& totals() const { return totals_; }

 private:
  std::optional<size_t> encode_on_gpu(Bytes values, Target frames);
  size_t encode_by_chunk(Bytes values, Target frames);
  size_t encode_on_threads(Target frames);
  size_t encode_on_fpga(Target frames);
  void catch_up();

  Coding coding_;
  Source message_;
  AfterStream after_;
  EncodeTotals totals_;
  std::optional<GpuMessage> for_gpu_;  // none if a GPU cannot code whole runs of this message
  std::unique_ptr<ResidentMessage>
      resident_;                    // what the encoder reads, if the values stay in place
  std::optional<Encoder> encoder_;  // once it exists, it codes all that is left
};

// Decodes frames that follow each other, and that must fill `values` exactly. Returns the device
// that did. Throws as decode_frame() does.
DeviceKind decode_buffer(Bytes frames, MutableBytes values,
                         DeviceKind device = DeviceKind::automatic, AfterStream after = {},
                         unsigned threads = 1);

// Memory on the calling thread's current GPU, or host memory that it reaches at full speed.
class CudaBuffer {
 public:
  enum class Kind : uint8_t { device, pinned };

  CudaBuffer(size_t bytes, Kind kind);
  ~CudaBuffer();
  CudaBuffer(const CudaBuffer&) = delete;
  CudaBuffer& operator=(const CudaBuffer&) = delete;

  [[nodiscard]] MutableBytes bytes() const { return bytes_; }

 private:
  Kind kind_;
  MutableBytes bytes_;
};

}  // namespace sluice
