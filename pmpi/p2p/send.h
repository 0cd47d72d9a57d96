#pragma once

#include <optional>

#include "pmpi/p2p/batches.h"
#include "pmpi/p2p/message.h"
#include "pmpi/p2p/operation.h"
#include "pmpi/policy/policy.h"
#include "transports/outlet.h"

namespace sluice::pmpi {

// A coded message on its way out. It codes a few batches ahead of the receiver, and holds the
// rest of the program's buffer back until the receive is posted.
class Send final : public Operation {
 public:
  struct Route {
    MPI_Comm comm;
    int peer;
    int tag;
    int job_rank;                 // of the peer
    uint64_t* unconfirmed_bytes;  // null where the caller bounds the receiver's memory
    bool receiver_stays;          // it is in a blocking collective
  };

  // Null if the message does not shrink, and so must go plain.
  static OperationPtr start(const UserBuffer& data, const policy::Plan& plan, const Route& route);

  Send(const UserBuffer& data, const policy::Plan& plan, const Route& route, uint32_t number);

  MPI_Request* awaited() override;
  void native_done(const MPI_Status& status, int code) override;
  [[nodiscard]] bool holds_data() const override { return !maker_.finished(); }
  void release() override;
  int cancel() override;

 private:
  bool post_first(const Route& route);
  void post_next();
  void account();
  void advance() override;
  void first_done(int code);
  bool may_post();
  bool receiver_is_away();

  policy::Plan plan_;
  BatchMaker maker_;
  Outlet outlet_;
  Buffer first_;
  MPI_Request first_request_ = MPI_REQUEST_NULL;
  uint64_t padding_ = 0;
  double patience_;
  bool paced_;
  bool any_left_ = false;
  double stuck_since_ = 0;
  int stuck_polls_ = 0;
};

}  // namespace sluice::pmpi
