// Whole messages through the pipeline.
#pragma once

#include "config/error.h"
#include "engine/pipeline.h"
#include "tests/engine/fields.h"

namespace sluice::test {

inline constexpr std::array kCodecs{Codec::pack, Codec::huffman};

struct Encoded {
  Buffer frames;
  EncodeTotals totals;
};

inline Encoded encode(Coding coding, Bytes message) {
  extend_range(coding.range, message, coding.type, coding.fill);
  Encoder encoder(coding, message.size());
  encoder.look_ahead(message);
  Buffer frames;
  while (const size_t bytes = encoder.next_chunk_bytes()) {
    Buffer frame(frame_capacity(bytes));
    frame.resize(encoder.encode(message.first(bytes), frame));
    frames.insert(frames.end(), frame.begin(), frame.end());
    message = message.subspan(bytes);
  }
  return {frames, encoder.totals()};
}

inline double ratio_of(const Coding& coding, Bytes message) {
  return static_cast<double>(message.size()) /
         static_cast<double>(encode(coding, message).frames.size());
}

// Decodes to an address that is `skew` bytes off any alignment.
inline Buffer decode(Bytes frames, size_t skew = 0) {
  Buffer message;
  while (!frames.empty()) {
    Buffer out(skew + read_frame_header(frames).raw_bytes);
    frames = frames.subspan(decode_frame(frames, MutableBytes(out).subspan(skew)).frame_bytes);
    message.insert(message.end(), out.data() + skew, out.data() + out.size());
  }
  return message;
}

template <class Real>
constexpr Type kTypeOf = sizeof(Real) == 4 ? Type::f32 : Type::f64;

inline bool is_refused(const Buffer& frame, size_t raw_bytes) {
  Buffer out(raw_bytes);
  try {
    decode_frame(frame, out);
    return false;
  } catch (const Error&) {
    return true;
  }
}

}  // namespace sluice::test
