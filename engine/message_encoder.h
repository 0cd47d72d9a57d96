// What an Encoder asks of a family of codecs. Calls are as its own, with room that it has checked.
#pragma once

#include "engine/header.h"
#include "engine/pipeline.h"

namespace sluice {

class MessageEncoder {
 public:
  MessageEncoder(const MessageEncoder&) = delete;
  MessageEncoder& operator=(const MessageEncoder&) = delete;
  virtual ~MessageEncoder() = default;

  virtual void look_ahead(const ChunkSource& source) = 0;
  [[nodiscard]] virtual size_t next_chunk_bytes() const = 0;
  virtual size_t encode(Bytes chunk, MutableBytes frame) = 0;
  virtual size_t store(Bytes chunk, MutableBytes frame) = 0;
  virtual size_t encode_on_gpu(Source /*values*/, Target /*frames*/, AfterStream /*after*/) {
    return 0;
  }

  [[nodiscard]] const EncodeTotals& totals() const { return totals_; }

 protected:
  MessageEncoder() = default;

  // Where the payload goes. A coded frame must be shorter than a stored one.
  static MutableBytes payload_room(Bytes chunk, MutableBytes frame) {
    return frame.subspan(kFrameHeaderBytes,
                         round_up(chunk.size(), kFrameAlignment) - kFrameAlignment);
  }

  EncodeTotals totals_;
};

}  // namespace sluice
