#pragma once

#include <optional>

#include "pmpi/datatype/user_buffer.h"
#include "pmpi/p2p/message.h"
#include "pmpi/p2p/operation.h"
#include "pmpi/p2p/stash.h"
#include "pmpi/staging/host_copy.h"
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

  // The ways to begin. The message's type must be a landing type. They return MPI's error code.
  int post(const Message& message) { return reachable(message).irecv(request_.get()); }
  int restart(const std::shared_ptr<MPI_Request>& persistent, std::shared_ptr<HostCopy> copy);
  int adopt(Stashed stashed, const Message& message);
  void native_done(const MPI_Status& status, int code) override;

  // Whether a sender could be waiting for us to take the rest of its message.
  [[nodiscard]] bool needs_progress() const { return room_.size() > kChunkBytes || receiving(); }
  [[nodiscard]] bool was_coded() const { return coded_; }

  MPI_Request* awaited() override;
  void attend() override;
  [[nodiscard]] bool receiving() const override { return inlet_.has_value() && !complete(); }
  [[nodiscard]] bool delivers() const override { return true; }
  int cancel() override;

 private:
  void advance() override;
  Message reachable(const Message& message);
  void deliver_stashed();
  void begin_decoding(const Buffer& first);
  void decode(const Buffer& batch, bool last);
  void conclude(uint64_t message_bytes);

  UserBuffer room_;
  std::shared_ptr<Communicator> comm_;
  NativeRequest request_;
  std::shared_ptr<HostCopy> copy_;
  FrameReader reader_{settings().device};
  std::optional<Stashed> stashed_;
  std::optional<Inlet> inlet_;
  BatchHeader header_;
  uint64_t decoded_ = 0;
  bool coded_ = false;
  bool attended_ = false;
  bool damaged_ = false;
};

}  // namespace sluice::pmpi
