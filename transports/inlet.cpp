#include "transports/inlet.h"

#include <algorithm>

#include "config/error.h"

namespace sluice {
namespace {

constexpr size_t kPostedAhead = 4;

}  // namespace

Inlet::Inlet(Transport& transport, int rank, uint32_t number, size_t ahead)
    : transport_(transport), rank_(rank), number_(number) {
  expect(ahead);
}

void Inlet::expect(size_t batches) {
  while (arrivals_.size() < std::min(batches, kPostedAhead)) {
    Arrival& arrival = arrivals_.emplace_back(Arrival{Buffer(kLargestBatch), {}});
    arrival.pieces.push_back(transport_.receive(rank_, head_tag(number_, transport_.tags()),
                                                arrival.batch.first(transport_.piece_bytes())));
  }
}

void Inlet::read_head(Arrival& arrival) {
  const BatchHeader header = header_of(arrival.batch);
  if (header.number != number_ || header.bytes < sizeof header || header.bytes > kLargestBatch) {
    throw Error(Cause::damaged, "a part of a compressed message does not belong to it");
  }
  const size_t step = transport_.piece_bytes();
  for (size_t at = step; at < header.bytes; at += step) {
    const auto room = arrival.batch.from(at).first(std::min(step, header.bytes - at));
    arrival.pieces.push_back(transport_.receive(rank_, tail_tag(number_, transport_.tags()), room));
  }
  arrival.head_seen = true;
  expect(size_t{1} + header.ahead);
}

std::optional<Buffer> Inlet::poll() {
  if (stored_.empty()) return take_arrived();
  Buffer batch = std::move(stored_.front());
  stored_.pop_front();
  return batch;
}

// A batch arrives in room for the largest, which is too much to keep.
bool Inlet::store() {
  const std::optional<Buffer> batch = take_arrived();
  if (!batch) return false;
  const size_t bytes = header_of(*batch).bytes;
  std::memcpy(stored_.emplace_back(bytes).data(), batch->data(), bytes);
  return true;
}

std::optional<Buffer> Inlet::take_arrived() {
  if (arrivals_.empty()) return std::nullopt;
  if (staying_ && taken_ - credit_.batches >= kWindowBatches / 3) give_credit();
  Arrival& next = arrivals_.front();
  while (!next.pieces.empty()) {
    if (!transport_.done(next.pieces.back())) return std::nullopt;
    next.pieces.pop_back();
    if (!next.head_seen) read_head(next);
  }
  Buffer batch = std::move(next.batch);
  arrivals_.pop_front();
  ++taken_;
  return batch;
}

void Inlet::stay() {
  if (!std::exchange(staying_, true)) give_credit();
}

bool Inlet::credit_left() {
  if (credit_transfer_ && transport_.done(*credit_transfer_)) credit_transfer_.reset();
  return !credit_transfer_;
}

void Inlet::give_credit() {
  if (!credit_left()) return;
  credit_ = {number_, taken_};
  credit_transfer_ = transport_.send(rank_, kCreditTag, std::as_bytes(std::span(&credit_, 1)),
                                     Transport::Delivery::any);
}

bool Inlet::finished() { return arrivals_.empty() && stored_.empty() && credit_left(); }

}  // namespace sluice
