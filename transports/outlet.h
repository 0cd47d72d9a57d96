#pragma once

#include <list>
#include <memory>
#include <optional>

#include "transports/batch.h"
#include "transports/transport.h"

namespace sluice {

// Sends the batches of one message to one rank, and keeps their memory until they have left.
class Outlet {
 public:
  Outlet(Transport& transport, int rank, uint32_t number)
      : transport_(transport), rank_(rank), number_(number) {}
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet();

  // Several outlets may share a batch.
  void post(const std::shared_ptr<const Buffer>& batch);

  // Frees what has left. Returns whether anything had.
  bool reap();

  // Takes in the credits that have come, for this outlet and all others that listen.
  void listen();

  [[nodiscard]] uint64_t posted() const { return posted_; }
  [[nodiscard]] uint64_t unsent() const { return unsent_; }

  // Whether the receiver has promised to stay, and whether it then has room for another batch.
  [[nodiscard]] bool receiver_stays() const { return credited_.has_value(); }
  [[nodiscard]] bool receiver_has_room() const {
    return !credited_ || static_cast<uint32_t>(posted_ - *credited_) < kWindowBatches;
  }

 private:
  struct Piece {
    Transport::Transfer transfer;
    std::shared_ptr<const Buffer> batch;  // held by a batch's last piece
  };

  Transport& transport_;
  int rank_;
  uint32_t number_;
  std::list<Piece> pieces_;
  uint64_t posted_ = 0;
  uint64_t unsent_ = 0;
  bool listening_ = false;
  std::optional<uint32_t> credited_;
};

}  // namespace sluice
