#pragma once

#include <cstdint>
#include <vector>

#include "io/frame_maker.h"
#include "io/small_writes.h"
#include "io/space.h"
#include "io/write_queue.h"

namespace sluice::io {

// One rank's writes on their way to storage: gathered, coded, batched, placed and queued.
class Outbox {
 public:
  Outbox(Storage& storage, Space space);

  // Codes a whole write. Batches go to this rank's own space as they fill.
  void write(const Write& write, uint64_t order);

  // For callers that find the positions: codes `raw_bytes`, or until `batch_bytes` are waiting.
  FrameMaker start(const Write& write, uint64_t order) { return {write, order, scratch_}; }
  void code(FrameMaker& maker, uint64_t raw_bytes, size_t batch_bytes);

  void code_small_writes() { small_.flush(); }
  [[nodiscard]] size_t waiting_bytes() const { return batch_.size(); }
  void send_to(uint64_t position);
  void send_to_own_space();

  // Returns once all that was sent is stored.
  void drain() { queue_.drain(); }

  Space& space() { return space_; }

  // Of the frames that were sent, and that were coded, since the last call.
  std::vector<Extent> take_extents();
  EncodeTotals take_totals();

 private:
  void add_frame(Bytes frame, std::span<const Extent> extents);

  Space space_;
  SmallWrites small_;
  FrameMaker::Scratch scratch_;
  Batch batch_;
  WriteQueue queue_;
  std::vector<Extent> sent_;
  uint64_t sent_bytes_ = 0;
  EncodeTotals totals_;
};

}  // namespace sluice::io
