#pragma once

#include <optional>

#include "pmpi/p2p/batches.h"
#include "pmpi/p2p/message.h"
#include "pmpi/p2p/operation.h"
#include "pmpi/p2p/order.h"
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
    std::optional<Slot> slot;     // if it is to be announced
  };

  // Null if the message does not shrink, and so must go plain.
  static OperationPtr start(const UserBuffer& data, const policy::Plan& plan, const Route& route);

  Send(const UserBuffer& data, const policy::Plan& plan, const Route& route, uint32_t number);

  MPI_Request* awaited() override;
  void native_done(const MPI_Status& status, int code) override;
  [[nodiscard]] bool holds_data() const override { return !maker_.finished(); }
  void release() override;
  int cancel() override;
  bool prepare_to_work_alone() override;
  Alone work_alone() override;

 private:
  bool post_first(const Route& route);
  void announce(const Route& route);
  void post_next();
  bool has_room();
  void complete_if_taken();
  void account();
  void advance() override;
  void first_done(int code);
  bool may_post();
  bool receiver_is_away();

  policy::Plan plan_;
  bool on_cpu_;
  int job_rank_;
  BatchMaker maker_;
  Outlet outlet_;
  Buffer first_;
  MPI_Request first_request_ = MPI_REQUEST_NULL;
  uint64_t padding_ = 0;
  double patience_;
  bool paced_;
  bool announced_ = false;
  bool positioned_ = false;
  bool accounted_ = false;
  bool any_left_ = false;
  double stuck_since_ = 0;
  int stuck_polls_ = 0;
};

}  // namespace sluice::pmpi
