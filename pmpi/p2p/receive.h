#pragma once

#include <optional>

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/p2p/host_copy.h"
#include "pmpi/p2p/message.h"
#include "pmpi/p2p/operation.h"
#include "pmpi/p2p/order.h"
#include "pmpi/p2p/stash.h"
#include "transports/inlet.h"

namespace sluice::pmpi {

// A receive whose message may turn out to be coded. MPI receives into the program's buffer; if
// that was a first batch, the message is decoded over it. For device memory that MPI cannot take,
// it receives into a copy on the host.
class Receive final : public Operation {
 public:
  // Errors that we find are raised on `comm`.
  Receive(UserBuffer room, std::shared_ptr<Communicator> comm)
      : room_(std::move(room)), comm_(std::move(comm)) {}

  // Just before it begins.
  void take_place(Place place) { place_ = std::move(place); }

  // The ways to begin. The message's type must be a landing type. They return MPI's error code.
  int post(const Message& message) { return began(reachable(message).irecv(request_.get())); }
  int restart(const std::shared_ptr<MPI_Request>& persistent, std::shared_ptr<HostCopy> copy);
  int adopt(Stashed stashed, const Message& message);
  void native_done(const MPI_Status& status, int code) override;

  // Whether a sender could be waiting for us to take the rest of its message.
  [[nodiscard]] bool needs_progress() const { return room_.size() > kChunkBytes || receiving(); }
  [[nodiscard]] bool was_coded() const { return coded_; }

  MPI_Request* awaited() override;
  void attend() override;
  [[nodiscard]] bool receiving() const override { return coded_ && inlet_ && !complete(); }
  [[nodiscard]] bool delivers() const override { return true; }
  int cancel() override;
  bool prepare_to_work_alone() override;
  Alone work_alone() override;

 private:
  void advance() override;
  Message reachable(const Message& message);
  int began(int code);
  void deliver_stashed();
  void follow_announcement(const Buffer& first);
  void check_claim() const;
  bool take_batch();
  void begin_decoding(const Buffer& first);
  uint64_t decode(const Buffer& batch, uint64_t offset, bool last);
  void conclude(uint64_t message_bytes);

  UserBuffer room_;
  std::shared_ptr<Communicator> comm_;
  NativeRequest request_;
  std::shared_ptr<HostCopy> copy_;
  FrameReader reader_{settings().device};
  std::optional<Stashed> stashed_;
  Place place_;
  std::shared_ptr<Inlet> inlet_;  // before the match, if the progress thread has claimed a message
  std::optional<Buffer> head_;    // its first frame, which must wait until MPI has written there
  BatchHeader header_;
  uint64_t decoded_ = 0;
  bool coded_ = false;
  bool attended_ = false;
  bool damaged_ = false;
};

}  // namespace sluice::pmpi
