#include "io/outbox.h"

#include <algorithm>
#include <utility>

namespace sluice::io {
namespace {

// The storage idles until the first batch, and the cores during the last. So batches start short,
// and grow to a segment once that is a small part of what was sent.
uint64_t appended_batch_bytes(uint64_t sent_bytes) {
  return std::max<uint64_t>(sent_bytes / 4, 128 << 10);
}

}  // namespace

Outbox::Outbox(Storage& storage, Space space)
    : space_(std::move(space)),
      small_([this](Bytes frame, std::span<const Extent> extents, const EncodeTotals& totals) {
        add_frame(frame, extents);
        totals_ += totals;
      }),
      queue_(storage, Space::kSegmentBytes) {}

void Outbox::write(const Write& write, uint64_t order) {
  if (write.bytes <= SmallWrites::kLimit) {
    small_.add(write, order);
    return;
  }
  FrameMaker maker = start(write, order);
  while (!maker.finished()) {
    const Bytes frame = maker.next();
    add_frame(frame, maker.extents());
  }
  totals_ += maker.totals();
}

void Outbox::code(FrameMaker& maker, uint64_t raw_bytes, size_t batch_bytes) {
  const uint64_t end = maker.done() + std::min(raw_bytes, maker.left());
  while (maker.done() < end && batch_.size() < batch_bytes) {
    const Bytes frame = maker.next();
    batch_.add(frame, maker.extents());
    if (maker.finished()) totals_ += maker.totals();
  }
}

void Outbox::add_frame(Bytes frame, std::span<const Extent> extents) {
  if (batch_.size() + frame.size() > space_.room_for(batch_.size())) send_to_own_space();
  // Growing step by step would copy the batch, and fault in its pages, several times.
  if (batch_.size() > 0) batch_.bytes().reserve(Space::kSegmentBytes);
  batch_.add(frame, extents);
  // A segment that is begun early might never be filled.
  if (space_.appends() && batch_.size() >= appended_batch_bytes(sent_bytes_)) send_to_own_space();
}

void Outbox::send_to(uint64_t position) {
  if (batch_.size() == 0) return;
  batch_.place(position, sent_);
  sent_bytes_ += batch_.size();
  queue_.push(position, batch_.bytes());
}

void Outbox::send_to_own_space() { send_to(space_.take(batch_.size())); }

std::vector<Extent> Outbox::take_extents() { return std::exchange(sent_, {}); }
EncodeTotals Outbox::take_totals() { return std::exchange(totals_, {}); }

}  // namespace sluice::io
