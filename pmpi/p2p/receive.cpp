#include "pmpi/p2p/receive.h"

#include <fmt/core.h>

#include "pmpi/p2p/batches.h"
#include "pmpi/p2p/first_batch.h"

namespace sluice::pmpi {

int Receive::restart(const std::shared_ptr<MPI_Request>& persistent) {
  request_ = NativeRequest(persistent);
  return PMPI_Start(request_.get());
}

int Receive::adopt(Stashed stashed, const Message& message) {
  if (!stashed.was_read()) return message.imrecv(&stashed.message, request_.get());
  stashed_ = std::move(stashed);
  return MPI_SUCCESS;
}

MPI_Request* Receive::awaited() {
  return complete() || coded_ || stashed_ ? nullptr : request_.get();
}

void Receive::native_done(const MPI_Status& status, int code) {
  set_result(status, code);
  const uint64_t length = code == MPI_SUCCESS ? bytes_in(status) : 0;
  if (could_be_first_batch(length) && length <= room_.size()) {
    int cancelled = 0;
    PMPI_Test_cancelled(&status, &cancelled);
    BatchHeader header;
    room_.read(0, std::as_writable_bytes(std::span(&header, 1)));
    if (cancelled == 0 && header.seal == seal_for(length, status.MPI_TAG)) {
      const Buffer first(length);
      room_.read(0, first.first(length));
      return begin_decoding(first);
    }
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
  decode(first);
  if (!inlet_) conclude(header_.message_bytes);
}

// After damage the rest is still taken in, so that the sender can finish.
void Receive::decode(const Buffer& batch) {
  if (damaged_) return;
  try {
    decoded_ = decode_batch(batch, room_, decoded_);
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
  if (coded_ && decoded_ != message_bytes) fail(MPI_ERR_OTHER, comm_);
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
    decode(*batch);
  }
  if (inlet_->finished()) conclude(header_.message_bytes);
}

int Receive::cancel() {
  MPI_Request* request = awaited();
  return request == nullptr ? MPI_SUCCESS : PMPI_Cancel(request);
}

}  // namespace sluice::pmpi
