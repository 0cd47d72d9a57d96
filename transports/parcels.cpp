#include "transports/parcels.h"

namespace sluice {
namespace {

constexpr size_t kParcelPiecesAhead = 4;

}  // namespace

// A parcel that is confirmed now and then keeps the sender from running ahead of the receiver.
void ParcelSender::post(Parcel parcel, size_t bytes) {
  const auto delivery = ++count_ % (kParcelWindow / 3) == 0 ? Transport::Delivery::confirmed
                                                            : Transport::Delivery::any;
  const Transport::Transfer transfer = transport_.send(rank_, tag_, parcel->first(bytes), delivery);
  posted_.push_back({transfer, std::move(parcel)});
}

size_t ParcelSender::pending() {
  while (!posted_.empty() && transport_.done(posted_.front().transfer)) posted_.pop_front();
  return posted_.size();
}

void ParcelReceiver::expect(uint64_t parcels) {
  for (unposted_ += parcels; unposted_ > 0 && posted_.size() < kParcelPiecesAhead; --unposted_) {
    auto parcel = std::make_shared<Buffer>(kLargestBatch);
    const Transport::Transfer transfer = transport_.receive(rank_, tag_, parcel->from(0));
    posted_.push_back({transfer, std::move(parcel)});
  }
}

Parcel ParcelReceiver::poll() {
  if (!transport_.done(posted_.front().transfer)) return nullptr;
  Parcel parcel = std::move(posted_.front().parcel);
  posted_.pop_front();
  expect(0);
  return parcel;
}

}  // namespace sluice
