// An ordered stream of single frames between two ranks that are both in one blocking collective.
// Both know how many will come, so they need no header but the frame's own.
#pragma once

#include <list>
#include <memory>

#include "transports/batch.h"
#include "transports/transport.h"

namespace sluice {

// Shared, so that it can be forwarded to several ranks and decoded without a copy.
using Parcel = std::shared_ptr<const Buffer>;

inline constexpr size_t kParcelWindow = 48;

class ParcelSender {
 public:
  ParcelSender(Transport& transport, int rank, int lane)
      : transport_(transport), rank_(rank), tag_(parcel_tag(lane)) {}

  void post(Parcel parcel, size_t bytes);

  // How many the receiver may not have yet. Keep it within kParcelWindow.
  size_t pending();

 private:
  struct Posted {
    Transport::Transfer transfer;
    Parcel parcel;
  };

  Transport& transport_;
  int rank_;
  int tag_;
  std::list<Posted> posted_;
  uint64_t count_ = 0;
};

class ParcelReceiver {
 public:
  ParcelReceiver(Transport& transport, int rank, int lane)
      : transport_(transport), rank_(rank), tag_(parcel_tag(lane)) {}

  // Announces so many more. All must be taken before this is destroyed.
  void expect(uint64_t parcels);

  // The next one, or null if it has not come.
  Parcel poll();

 private:
  struct Posted {
    Transport::Transfer transfer;
    std::shared_ptr<Buffer> parcel;
  };

  Transport& transport_;
  int rank_;
  int tag_;
  std::list<Posted> posted_;
  uint64_t unposted_ = 0;
};

}  // namespace sluice
