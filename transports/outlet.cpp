#include "transports/outlet.h"

#include <algorithm>
#include <unordered_map>

namespace sluice {
namespace {

// By message number. Only a message with one receiver is paced.
auto& listeners = *new std::unordered_map<uint32_t, Outlet*>;

}  // namespace

Outlet::~Outlet() {
  if (listening_) listeners.erase(number_);
}

void Outlet::post(const std::shared_ptr<const Buffer>& batch) {
  const size_t bytes = header_of(*batch).bytes;
  const int tags = transport_.tags();
  const size_t step = transport_.piece_bytes();
  for (size_t at = 0; at < bytes; at += step) {
    const int tag = at == 0 ? head_tag(number_, tags) : tail_tag(number_, tags);
    const auto piece = batch->from(at).first(std::min(step, bytes - at));
    pieces_.push_back({transport_.send(rank_, tag, piece, Transport::Delivery::any), nullptr});
  }
  pieces_.back().batch = batch;
  ++posted_;
  ++unsent_;
}

bool Outlet::reap() {
  const size_t before = pieces_.size();
  for (; !pieces_.empty() && transport_.done(pieces_.front().transfer); pieces_.pop_front()) {
    if (pieces_.front().batch) --unsent_;
  }
  return pieces_.size() != before;
}

void Outlet::listen() {
  if (!std::exchange(listening_, true)) listeners[number_] = this;
  Credit credit;
  while (transport_.try_receive(kCreditTag, std::as_writable_bytes(std::span(&credit, 1)))) {
    const auto listener = listeners.find(credit.number);
    if (listener != listeners.end()) listener->second->credited_ = credit.batches;
  }
}

}  // namespace sluice
