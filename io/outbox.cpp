#include "io/outbox.h"

#include <algorithm>
#include <utility>

namespace sluice::io {

Outbox::Outbox(Storage& storage, const Space& space)
    : space_(space),
      small_([this](Bytes frame, std::span<const Extent> extents, const EncodeTotals& totals) {
        add_frame(frame, extents);
        count(totals);
      }),
      queue_(storage) {}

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
  count(maker.totals());
}

void Outbox::code(FrameMaker& maker, uint64_t raw_bytes, size_t batch_bytes) {
  const uint64_t end = maker.done() + std::min(raw_bytes, maker.left());
  while (maker.done() < end && batch_.size() < batch_bytes) {
    const Bytes frame = maker.next();
    batch_.add(frame, maker.extents());
    if (maker.finished()) count(maker.totals());
  }
}

void Outbox::add_frame(Bytes frame, std::span<const Extent> extents) {
  if (batch_.size() + frame.size() > space_.room_for(batch_.size())) send_to_own_segment();
  // Growing step by step would copy the batch, and fault in its pages, several times.
  if (batch_.size() > 0) batch_.bytes().reserve(Space::kSegmentBytes);
  batch_.add(frame, extents);
}

void Outbox::send_to(uint64_t position) {
  if (batch_.size() == 0) return;
  batch_.place(position, sent_);
  queue_.push(position, batch_.bytes());
}

void Outbox::send_to_own_segment() { send_to(space_.take(batch_.size())); }

void Outbox::count(const EncodeTotals& totals) { totals_ += totals; }

std::vector<Extent> Outbox::take_extents() { return std::exchange(sent_, {}); }
EncodeTotals Outbox::take_totals() { return std::exchange(totals_, {}); }

}  // namespace sluice::io
