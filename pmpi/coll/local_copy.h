#pragma once

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/p2p/operation.h"

namespace sluice::pmpi {

// A rank's own part. It is copied piecemeal, in the time that the others spend on the wire.
class LocalCopy final : public Operation {
 public:
  LocalCopy(UserBuffer from, UserBuffer to) : from_(std::move(from)), to_(std::move(to)) {}

 private:
  void advance() override;

  UserBuffer from_;
  UserBuffer to_;
  uint64_t done_ = 0;
};

}  // namespace sluice::pmpi
