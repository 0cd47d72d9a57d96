#include "io/board.h"

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <thread>

namespace sluice::io {
namespace {

constexpr size_t kExtentsPerBlock = 16384;
constexpr int kMostRereads = 2000;

}  // namespace

Signature signature_of(Bytes start) {
  if (std::memcmp(start.data(), "CDF", kSignatureBytes) == 0) return Signature::netcdf;
  return start[0] == std::byte{0} ? Signature::unknown : Signature::other;
}

Board::Board(Storage& storage, uint64_t position, int rank, int ranks)
    : storage_(storage), position_(position), rank_(rank), seen_(ranks) {}

uint32_t Board::checksum_of(const Slot& slot) {
  return crc32c(bytes_of(slot).first(offsetof(Slot, checksum)));
}

void Board::post(uint64_t size, Signature signature, std::span<const Extent> extents,
                 Space& space) {
  while (!extents.empty()) {
    const auto some = extents.first(std::min(extents.size(), kExtentsPerBlock));
    extents = extents.subspan(some.size());
    Buffer block(sizeof log_ + some.size_bytes());
    std::memcpy(block.data(), &log_, sizeof log_);
    std::memcpy(block.data() + sizeof log_, some.data(), some.size_bytes());
    log_ = refer_to(block, space.take(block.size()));
    storage_.write(log_.position, block);
  }
  Slot slot{size, log_, period_, static_cast<uint32_t>(signature)};
  slot.checksum = checksum_of(slot);
  storage_.write(position_ + rank_ * sizeof slot, bytes_of(slot));
}

Board::News Board::look() {
  std::vector<Slot> slots(seen_.size());
  storage_.read(position_, std::as_writable_bytes(std::span(slots)));
  News news;
  for (size_t rank = 0; rank < slots.size(); ++rank) {
    Slot& slot = slots[rank];
    if (rank == rank_ || slot == seen_[rank]) continue;
    reread_until_sound(rank, slot);
    if (slot.period != period_) continue;
    news.size = std::max(news.size, slot.size);
    news.signature = std::max(news.signature, static_cast<Signature>(slot.signature));
    read_log(slot.log, seen_[rank].period == period_ ? seen_[rank].log : Reference{}, news.extents);
  }
  seen_ = std::move(slots);
  return news;
}

// A slot that is read while its owner writes it may come in two halves.
void Board::reread_until_sound(size_t rank, Slot& slot) const {
  for (int attempt = 0; slot.checksum != checksum_of(slot); ++attempt) {
    if (attempt == kMostRereads) throw_damaged(storage_, "another rank's log fails its checksum");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    storage_.read(position_ + rank * sizeof slot, writable_bytes_of(slot));
  }
}

void Board::read_log(Reference from, const Reference& until, std::vector<Extent>& extents) const {
  Buffer block;
  while (from != until && from.bytes > sizeof from) {
    read_checked(storage_, from, "log block", block);
    const size_t count = (block.size() - sizeof from) / sizeof(Extent);
    extents.resize(extents.size() + count);
    std::memcpy(&extents[extents.size() - count], &block[sizeof from], count * sizeof(Extent));
    std::memcpy(&from, block.data(), sizeof from);
  }
}

void Board::clear() {
  ++period_;
  log_ = {};
}

}  // namespace sluice::io
