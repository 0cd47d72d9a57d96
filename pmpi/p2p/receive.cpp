#include "pmpi/p2p/receive.h"

#include <fmt/core.h>

#include "pmpi/p2p/batches.h"
#include "pmpi/p2p/first_batch.h"

namespace sluice::pmpi {
namespace {

bool was_cancelled(const MPI_Status& status) {
  int cancelled = 0;
  PMPI_Test_cancelled(&status, &cancelled);
  return cancelled != 0;
}

uint64_t seal_in(const UserBuffer& arrived) {
  BatchHeader header;
  arrived.read(0, std::as_writable_bytes(std::span(&header, 1)));
  return header.seal;
}

}  // namespace

Message Receive::reachable(const Message& message) {
  if (!job.stages || !room_.on_device()) return message;
  copy_ = std::make_shared<HostCopy>(room_);
  return copy_->in_place_of(message);
}

int Receive::restart(const std::shared_ptr<MPI_Request>& persistent,
                     std::shared_ptr<HostCopy> copy) {
  copy_ = std::move(copy);
  request_ = NativeRequest(persistent);
  return PMPI_Start(request_.get());
}

int Receive::adopt(Stashed stashed, const Message& message) {
  if (!stashed.was_read()) return reachable(message).imrecv(&stashed.message, request_.get());
  stashed_ = std::move(stashed);
  return MPI_SUCCESS;
}

MPI_Request* Receive::awaited() {
  return complete() || coded_ || stashed_ ? nullptr : request_.get();
}

void Receive::native_done(const MPI_Status& status, int code) {
  set_result(status, code);
  const std::shared_ptr<HostCopy> copy = std::move(copy_);
  const uint64_t length = code == MPI_SUCCESS ? bytes_in(status) : 0;
  const bool could_be_coded = job.frames_possible && could_be_first_batch(length);
  if ((could_be_coded || copy) && length <= room_.size() && !was_cancelled(status)) {
    const UserBuffer arrived = copy ? room_.moved_to(copy->bytes().data()) : room_;
    if (could_be_coded && seal_in(arrived) == seal_for(length, status.MPI_TAG)) {
      const Buffer first(length);
      arrived.read(0, first.first(length));
      return begin_decoding(first);
    }
    if (copy) room_.write(0, copy->bytes().first(length));
  }
  set_state(State::retired);
}

void Receive::deliver_stashed() {
  const Stashed stashed = *std::exchange(stashed_, std::nullopt);
  set_result(stashed.status, MPI_SUCCESS);
  if (stashed.coded) return begin_decoding(stashed.data);
  room_.write(0, stashed.data.first(std::min(stashed.wire_bytes, room_.size())));
  conclude(stashed.wire_bytes);
}

void Receive::begin_decoding(const Buffer& first) {
  coded_ = true;
  header_ = header_of(first);
  if (header_.ahead > 0) {
    inlet_.emplace(*job.transport, header_.sender, header_.number, header_.ahead);
    if (attended_) attend();
  }
  decode(first, !inlet_);
  if (!inlet_) conclude(header_.message_bytes);
}

// After damage the rest is still taken in, so that the sender can finish.
void Receive::decode(const Buffer& batch, bool last) {
  if (damaged_) return;
  try {
    decoded_ = decode_batch(reader_, batch, room_, decoded_);
    if (last) reader_.flush();
  } catch (const Error& error) {
    warn(fmt::format("cannot decode a message from rank {}: {}", header_.sender, error.what()));
    damaged_ = true;
  }
}

void Receive::conclude(uint64_t message_bytes) {
  MPI_Status corrected = status();
  set_bytes(corrected, std::min(message_bytes, room_.size()));
  set_result(corrected, MPI_SUCCESS);
  if (message_bytes > room_.size()) fail(MPI_ERR_TRUNCATE, comm_);
  if (damaged_ || (coded_ && decoded_ != message_bytes)) fail(MPI_ERR_OTHER, comm_);
  set_state(State::retired);
}

void Receive::attend() {
  attended_ = true;
  if (receiving() && header_.paced != 0) inlet_->stay();
}

void Receive::advance() {
  if (stashed_ && stashed_->inspect()) deliver_stashed();
  test_awaited();
  if (!receiving()) return;
  for (int batches = 0; batches < kBatchesPerPoll; ++batches) {
    const std::optional<Buffer> batch = inlet_->poll();
    if (!batch) break;
    decode(*batch, header_of(*batch).ahead == 0);
  }
  if (inlet_->finished()) conclude(header_.message_bytes);
}

int Receive::cancel() {
  MPI_Request* request = awaited();
  return request == nullptr ? MPI_SUCCESS : PMPI_Cancel(request);
}

}  // namespace sluice::pmpi
