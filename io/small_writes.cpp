#include "io/small_writes.h"

#include <algorithm>
#include <cstring>

#include "io/index_blocks.h"

namespace sluice::io {
namespace {

// The same promise without `rel`, which would take the range of the whole frame.
Mode absolute_mode(const Coding& coding) {
  Mode mode = coding.mode;
  if (mode.off || mode.rel == 0) return mode;
  mode.abs = absolute_bound(mode, coding.range);
  mode.rel = 0;
  return mode.abs > 0 ? mode : Mode{};
}

bool differ_only_in_bound(Mode a, const Mode& b) {
  if (a.abs > 0 && b.abs > 0) a.abs = b.abs;
  return a == b;
}

}  // namespace

void SmallWrites::add(const Write& write, uint64_t order) {
  Bucket& bucket = buckets_.at(static_cast<size_t>(write.coding.type));
  const Mode mode = absolute_mode(write.coding);
  if (bucket.bytes.size() + write.bytes > kChunkBytes ||
      !differ_only_in_bound(bucket.coding.mode, mode)) {
    flush(bucket);
  }
  if (bucket.bytes.empty()) {
    bucket.coding = write.coding;
    bucket.coding.mode = mode;
  }
  if (bucket.coding.shape != write.coding.shape) bucket.coding.shape.clear();
  bucket.coding.mode.abs = std::min(bucket.coding.mode.abs, mode.abs);

  uint64_t skip = bucket.bytes.size();
  bucket.bytes.resize(skip + write.bytes);
  const MutableBytes room = MutableBytes(bucket.bytes).subspan(skip);
  const Bytes values = write.source(0, room);
  if (values.data() != room.data()) std::memcpy(room.data(), values.data(), room.size());
  write.placement(0, write.bytes, [&](const Run& run) {
    append_run(bucket.extents, run, skip, order);
    skip += run.bytes;
  });
}

void SmallWrites::flush() {
  for (Bucket& bucket : buckets_) flush(bucket);
}

void SmallWrites::flush(Bucket& bucket) {
  if (bucket.bytes.empty()) return;
  bucket.coding.message_overhead += (bucket.extents.size() - 1) * kFollowingRecordBytes;
  Encoder encoder(bucket.coding, bucket.bytes.size());
  Buffer frame(frame_capacity(bucket.bytes.size()));
  frame.resize(bucket.coding.mode.off ? encoder.store(bucket.bytes, frame)
                                      : encoder.encode(bucket.bytes, frame));
  sink_(frame, bucket.extents, encoder.totals());
  bucket.bytes.clear();
  bucket.extents.clear();
}

}  // namespace sluice::io
