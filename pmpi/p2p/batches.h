// From the program's buffer to batches of frames, and back.
#pragma once

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/job.h"
#include "transports/batch.h"

namespace sluice::pmpi {

// This rank's count of its coded messages. Needs the Turn.
uint32_t next_message_number();

// Whether any thread can code it. A GPU's context belongs to the program's thread, as does an FPGA.
inline bool coded_on_cpu(const UserBuffer& data) {
  const DeviceKind device = settings().device;
  return (device == DeviceKind::automatic || device == DeviceKind::cpu) && !data.on_device();
}

class BatchMaker {
 public:
  // `header` gives the fields that all batches share.
  BatchMaker(UserBuffer data, Coding coding, const BatchHeader& header);

  BatchMaker(const BatchMaker&) = delete;
  BatchMaker& operator=(const BatchMaker&) = delete;

  [[nodiscard]] bool finished() const { return encoder_.next_chunk_bytes() == 0; }

  // The first batch has one frame, and room for the padding that it needs.
  Buffer next();

  [[nodiscard]] const EncodeTotals& totals() const { return encoder_.totals(); }
  [[nodiscard]] uint64_t wire_bytes() const { return wire_bytes_; }
  [[nodiscard]] double seconds() const { return seconds_; }

 private:
  size_t add_frame(MutableBytes room);

  UserBuffer data_;
  size_t most_frames_;
  FrameWriter encoder_;
  BatchHeader header_;
  uint64_t offset_ = 0;
  uint64_t wire_bytes_ = 0;
  double seconds_ = 0;
};

// Calls `visit` with each frame of a batch.
template <class Visit>
void for_each_frame(const Buffer& batch, Visit visit) {
  for (Bytes rest = batch.first(header_of(batch).bytes).subspan(sizeof(BatchHeader));
       !rest.empty();) {
    rest = rest.subspan(visit(rest).frame_bytes);
  }
}

// Decodes a batch to `offset`, and returns the offset after it.
inline uint64_t decode_batch(FrameReader& reader, const Buffer& batch, const UserBuffer& out,
                             uint64_t offset) {
  for_each_frame(batch, [&](Bytes frame) {
    const FrameInfo info = out.decode(reader, offset, frame);
    offset += info.raw_bytes;
    return info;
  });
  return offset;
}

}  // namespace sluice::pmpi
