#pragma once

#include "engine/buffers.h"
#include "io/format.h"

namespace sluice::io {

// Gathers frames whose values lie back to back, since a GPU needs many at once.
class FrameRun {
 public:
  void add(Bytes frame, MutableBytes out) {
    if (values_.data() + values_.size() != out.data() || values_.size() >= kMostBytes) finish();
    frames_.insert(frames_.end(), frame.begin(), frame.end());
    values_ = {out.data() - values_.size(), values_.size() + out.size()};
  }

  void finish() {
    if (!frames_.empty()) decode_buffer(frames_, values_, DeviceKind::cuda);
    frames_.clear();
    values_ = {};
  }

 private:
  static constexpr size_t kMostBytes = 512 * kChunkBytes;

  Buffer frames_;
  MutableBytes values_;
};

}  // namespace sluice::io
