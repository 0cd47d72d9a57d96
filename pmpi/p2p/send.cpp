#include "pmpi/p2p/send.h"

#include <cstring>

#include "pmpi/p2p/first_batch.h"
#include "pmpi/report.h"

namespace sluice::pmpi {
namespace {

// Enough to keep the link busy until the match is confirmed, and little for a receiver to store.
constexpr uint64_t kBatchesBeforeMatch = 4;

// Small frames leave at once where the original would have waited for its receive. So every few
// megabytes one waits too, but never one that plain MPI might have sent at once.
constexpr uint64_t kMostUnconfirmed = 4 << 20;
constexpr uint64_t kLargestEagerMessage = 64 << 10;
constexpr uint64_t kLeastKept = 16 << 10;  // what MPI may set aside for any unexpected message

// How long pieces may stand still before we conclude that the receiver is in some native call.
// Once pieces have left, a pause more likely means a full socket on a slow link.
constexpr double kPatienceSeconds = 0.005;
constexpr double kPatienceWhileDraining = 0.25;
constexpr double kPatienceInCollective = 5;  // only a truncated receive is ever away there
constexpr double kPatiencePerByte = 1e-10;
constexpr int kPatiencePolls = 16;

bool is_paced(uint64_t message_bytes) { return message_bytes > kWindowBatches * kChunkBytes; }

}  // namespace

OperationPtr Send::start(const UserBuffer& data, const policy::Plan& plan, const Route& route) {
  auto send = std::make_shared<Send>(data, plan, route, next_message_number());
  return send->post_first(route) ? send : nullptr;
}

Send::Send(const UserBuffer& data, const policy::Plan& plan, const Route& route, uint32_t number)
    : plan_(plan),
      maker_(data, plan.coding, {.number = number, .paced = is_paced(data.size())}),
      outlet_(*job.transport, route.job_rank, number),
      patience_(static_cast<double>(data.size()) * kPatiencePerByte +
                (route.receiver_stays ? kPatienceInCollective : 0)),
      paced_(is_paced(data.size())) {}

bool Send::post_first(const Route& route) {
  first_ = maker_.next();
  BatchHeader header = header_of(first_);
  const uint64_t length = first_batch_length(header.bytes);
  if (length >= header.message_bytes) {  // it might not fit the receiver's buffer
    policy::learn(plan_, maker_.totals().raw_bytes, length, maker_.seconds());
    report::count_skipped(report::Skip::did_not_shrink, header.message_bytes);
    return false;
  }
  padding_ = length - header.bytes;
  std::memset(first_.data() + header.bytes, 0, padding_);
  header.seal = seal_for(length, route.tag);
  set_header(first_, header);

  bool confirm = !maker_.finished();
  if (route.unconfirmed_bytes != nullptr && header.message_bytes > kLargestEagerMessage) {
    confirm = confirm || *route.unconfirmed_bytes > kMostUnconfirmed;
    *route.unconfirmed_bytes =
        confirm ? 0 : *route.unconfirmed_bytes + std::max(length, kLeastKept);
  }
  const int code =
      (confirm ? PMPI_Issend : PMPI_Isend)(first_.data(), static_cast<int>(length), MPI_BYTE,
                                           route.peer, route.tag, route.comm, &first_request_);
  if (code != MPI_SUCCESS) throw Error(Cause::io, "MPI failed to send the first part of a message");
  if (maker_.finished()) account();
  return true;
}

void Send::post_next() {
  outlet_.post(std::make_shared<Buffer>(maker_.next()));
  if (maker_.finished()) account();
}

void Send::account() {
  const uint64_t wire_bytes = maker_.wire_bytes() + padding_;
  policy::learn(plan_, maker_.totals().raw_bytes, wire_bytes, maker_.seconds());
  report::count_coded(plan_.family, maker_.totals(), wire_bytes);
}

MPI_Request* Send::awaited() {
  const bool only_first = maker_.finished() && outlet_.unsent() == 0 && !retired();
  return only_first && first_request_ != MPI_REQUEST_NULL ? &first_request_ : nullptr;
}

void Send::native_done(const MPI_Status& /*status*/, int code) {
  first_done(code);
  set_state(State::retired);
}

void Send::first_done(int code) {
  first_request_ = MPI_REQUEST_NULL;
  first_ = {};
  set_result(status(), code);
}

// The program may post a receive and then wait for us in a barrier, where it cannot take the rest.
bool Send::receiver_is_away() {
  if (outlet_.receiver_stays() || first_request_ != MPI_REQUEST_NULL) return false;
  const double now = PMPI_Wtime();
  if (stuck_polls_ == 0) stuck_since_ = now;
  stuck_polls_ = std::min(stuck_polls_ + 1, kPatiencePolls);
  return stuck_polls_ == kPatiencePolls &&
         now - stuck_since_ > patience_ + (any_left_ ? kPatienceWhileDraining : kPatienceSeconds);
}

bool Send::may_post() {
  if (first_request_ != MPI_REQUEST_NULL) return outlet_.posted() < kBatchesBeforeMatch;
  // Listening costs a system call, so not while the receiver is known to have room.
  if (paced_ && (outlet_.receiver_stays() ? !outlet_.receiver_has_room()
                                          : outlet_.posted() % 8 == 0 || stuck_polls_ > 0)) {
    outlet_.listen();
  }
  return outlet_.receiver_has_room() && (outlet_.unsent() < kWindowBatches || receiver_is_away());
}

void Send::advance() {
  for (int batches = 0; batches < kBatchesPerPoll; ++batches) {
    if (first_request_ != MPI_REQUEST_NULL) {
      int done = 0;
      const int code = PMPI_Test(&first_request_, &done, MPI_STATUS_IGNORE);
      if (done != 0 || code != MPI_SUCCESS) first_done(code);
    }
    if (outlet_.reap()) {
      any_left_ = true;
      stuck_polls_ = 0;
    }
    if (maker_.finished() || !may_post()) break;
    post_next();
  }
  if (!maker_.finished() || first_request_ != MPI_REQUEST_NULL) return;
  if (outlet_.unsent() == 0) {
    set_state(State::retired);
  } else if (receiver_is_away()) {
    set_state(State::complete);
  }
}

void Send::release() {
  while (!maker_.finished()) {
    post_next();
    any_left_ = outlet_.reap() || any_left_;
  }
}

// A send may always decline to be cancelled, but then it must complete without the receiver.
int Send::cancel() {
  release();
  if (!complete()) set_state(State::complete);
  return MPI_SUCCESS;
}

}  // namespace sluice::pmpi
