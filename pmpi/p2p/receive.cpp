#include "pmpi/p2p/receive.h"

#include <fmt/format.h>

#include "pmpi/p2p/announcements.h"
#include "pmpi/p2p/batches.h"
#include "pmpi/p2p/first_batch.h"

namespace sluice::pmpi {
namespace {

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

int Receive::began(int code) {
  if (code != MPI_SUCCESS) place_.settle(status(), code);
  return code;
}

int Receive::restart(const std::shared_ptr<MPI_Request>& persistent,
                     std::shared_ptr<HostCopy> copy) {
  copy_ = std::move(copy);
  request_ = NativeRequest(persistent);
  return began(PMPI_Start(request_.get()));
}

int Receive::adopt(Stashed stashed, const Message& message) {
  if (!stashed.was_read()) {
    return began(reachable(message).imrecv(&stashed.message, request_.get()));
  }
  stashed_ = std::move(stashed);
  return MPI_SUCCESS;
}

MPI_Request* Receive::awaited() {
  return complete() || coded_ || stashed_ ? nullptr : request_.get();
}

void Receive::native_done(const MPI_Status& status, int code) {
  set_result(status, code);
  place_.settle(status, code);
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
  check_claim();
  set_state(State::retired);
}

void Receive::deliver_stashed() {
  const Stashed stashed = *std::exchange(stashed_, std::nullopt);
  set_result(stashed.status, MPI_SUCCESS);
  place_.settle(stashed.status, MPI_SUCCESS);
  if (stashed.coded) return begin_decoding(stashed.data);
  check_claim();
  room_.write(0, stashed.data.first(std::min(stashed.wire_bytes, room_.size())));
  conclude(stashed.wire_bytes);
}

void Receive::begin_decoding(const Buffer& first) {
  coded_ = true;
  header_ = header_of(first);
  check_claim();
  if (header_.announced != 0) return follow_announcement(first);
  if (header_.ahead > 0) {
    inlet_ = std::make_shared<Inlet>(*job.transport, header_.sender, header_.number, header_.ahead);
    if (attended_) attend();
  }
  decoded_ = decode(first, 0, !inlet_);
  if (!inlet_) conclude(header_.message_bytes);
}

void Receive::follow_announcement(const Buffer& first) {
  Announcement announcement;
  std::memcpy(&announcement, first.data() + sizeof header_, sizeof announcement);
  place_.learn(status().MPI_SOURCE, announcement.slot);
  if (!inlet_) inlet_ = announcements::take(announcement);
  if (attended_) attend();
  if (head_) decode(*std::exchange(head_, std::nullopt), 0, true);
}

// Fails only if messages have passed by a way into MPI that we do not see.
void Receive::check_claim() const {
  if (!inlet_ || (header_.announced != 0 && inlet_->carries(header_))) return;
  throw Error(Cause::damaged,
              "MPI matched a receive out of the order that the progress thread relied on; set "
              "SLUICE_PROGRESS=off");
}

bool Receive::take_batch() {
  std::optional<Buffer> batch = inlet_->poll();
  if (!batch) return false;
  if (coded_ || head_) {
    decoded_ = decode(*batch, decoded_, header_of(*batch).ahead == 0);
  } else {
    decoded_ = read_frame_header(batch->from(sizeof header_)).raw_bytes;
    head_ = std::move(batch);
  }
  return true;
}

bool Receive::prepare_to_work_alone() {
  if (complete() || !needs_progress() || !coded_on_cpu(room_)) return false;
  place_.locate(comm_ ? comm_->handle() : job.own_comm);
  return true;
}

Operation::Alone Receive::work_alone() {
  if (complete()) return Alone::finished;
  if (!inlet_) {
    const Slot* slot = place_.slot();
    if (slot != nullptr) inlet_ = announcements::claim(*slot);
    if (!inlet_) return Alone::waiting;
    place_.claim();
  }
  if (!coded_ || header_.paced != 0) inlet_->stay();
  if (take_batch()) return Alone::worked;
  return inlet_->all_arrived() ? Alone::finished : Alone::waiting;
}

// Returns the offset after the batch. After damage the rest is still taken in, so that the sender
// can finish.
uint64_t Receive::decode(const Buffer& batch, uint64_t offset, bool last) {
  if (damaged_) return offset;
  try {
    offset = decode_batch(reader_, batch, room_, offset);
    if (last) reader_.flush();
  } catch (const Error& error) {
    warn(fmt::format("cannot decode a message from rank {}: {}", header_of(batch).sender,
                     error.what()));
    damaged_ = true;
  }
  return offset;
}

void Receive::conclude(uint64_t message_bytes) {
  MPI_Status corrected = status();
  set_bytes(corrected, std::min(message_bytes, room_.size()));
  set_result(corrected, MPI_SUCCESS);
  if (message_bytes > room_.size()) fail(MPI_ERR_TRUNCATE, comm_);
  if (damaged_ || (coded_ && decoded_ != message_bytes)) fail(MPI_ERR_OTHER, comm_);
  inlet_.reset();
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
    if (!take_batch()) break;
  }
  if (inlet_->finished()) conclude(header_.message_bytes);
}

int Receive::cancel() {
  MPI_Request* request = awaited();
  return request == nullptr || !place_.allow_cancel() ? MPI_SUCCESS : PMPI_Cancel(request);
}

}  // namespace sluice::pmpi
