#include "pmpi/p2p/send.h"

#include <cstring>
#include <unordered_set>

#include "pmpi/p2p/announcements.h"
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

// The ranks that have matched an announced message of ours. MPI may have yet to connect to others.
auto& reached = *new std::unordered_set<int>;

}  // namespace

OperationPtr Send::start(const UserBuffer& data, const policy::Plan& plan, const Route& route) {
  auto send = std::make_shared<Send>(data, plan, route, next_message_number());
  return send->post_first(route) ? send : nullptr;
}

Send::Send(const UserBuffer& data, const policy::Plan& plan, const Route& route, uint32_t number)
    : plan_(plan),
      on_cpu_(job.announces && coded_on_cpu(data)),
      job_rank_(route.job_rank),
      maker_(data, plan.coding, {.number = number, .paced = is_paced(data.size())}),
      outlet_(*job.transport, route.job_rank, number),
      patience_(static_cast<double>(data.size()) * kPatiencePerByte +
                (route.receiver_stays ? kPatienceInCollective : 0)),
      paced_(is_paced(data.size())) {}

bool Send::post_first(const Route& route) {
  first_ = maker_.next();
  if (route.slot && !maker_.finished()) announce(route);
  BatchHeader header = header_of(first_);
  const uint64_t length = first_batch_length(header.bytes);
  if (length >= header.message_bytes) {  // it might not fit the receiver's buffer
    policy::learn(plan_, maker_.totals().raw_bytes, length, maker_.seconds());
    report::count_skipped(report::Skip::did_not_shrink, header.message_bytes);
    return false;
  }
  padding_ += length - header.bytes;
  std::memset(first_.data() + header.bytes, 0, length - header.bytes);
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
  account();
  return true;
}

// All frames go through the transport. MPI gets the announcement alone, which it sends at once.
void Send::announce(const Route& route) {
  BatchHeader header = header_of(first_);
  const Announcement announcement{*route.slot, header.message_bytes, header.number,
                                  header.ahead + 1U};
  announced_ = paced_ = true;
  positioned_ = route.slot->position > 0;
  if (positioned_) ++Order::unmatched_positions;
  outlet_.listen();
  announcements::send(route.job_rank, announcement);
  outlet_.post(std::make_shared<Buffer>(std::exchange(first_, Buffer(kShortestFirstBatch))));

  static_assert(sizeof header + sizeof announcement <= kShortestFirstBatch);
  header.bytes = sizeof header + sizeof announcement;
  header.paced = header.announced = 1;
  set_header(first_, header);
  std::memcpy(first_.data() + sizeof header, &announcement, sizeof announcement);
  padding_ = header.bytes + sizeof announcement;
}

void Send::post_next() { outlet_.post(std::make_shared<Buffer>(maker_.next())); }

// Never from the progress thread, which leaves the policy and the report alone.
void Send::account() {
  if (!maker_.finished() || std::exchange(accounted_, true)) return;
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
  account();
  set_state(State::retired);
}

void Send::first_done(int code) {
  first_request_ = MPI_REQUEST_NULL;
  first_ = {};
  set_result(status(), code);
  if (positioned_) --Order::unmatched_positions;
  if (announced_) reached.insert(job_rank_);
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

// Whether another batch may go, as far as can be told without MPI.
bool Send::has_room() {
  if (paced_ && (!outlet_.receiver_stays() || !outlet_.receiver_has_room())) outlet_.listen();
  if (first_request_ != MPI_REQUEST_NULL && !outlet_.receiver_stays()) {
    return outlet_.posted() < kBatchesBeforeMatch;
  }
  return outlet_.receiver_has_room() && outlet_.unsent() < kWindowBatches;
}

// A receiver's thread has taken it all, so the program need not wait until MPI there wakes up.
void Send::complete_if_taken() {
  if (!announced_ || complete() || !maker_.finished() || outlet_.unsent() > 0) return;
  outlet_.listen();
  if (outlet_.receiver_stays() && reached.contains(job_rank_)) set_state(State::complete);
}

bool Send::prepare_to_work_alone() { return on_cpu_ && !maker_.finished(); }

Operation::Alone Send::work_alone() {
  if (retired()) return Alone::finished;
  if (outlet_.reap()) {
    any_left_ = true;
    stuck_polls_ = 0;
  }
  if (!maker_.finished()) {
    if (!has_room()) return Alone::waiting;
    post_next();
    return Alone::worked;
  }
  complete_if_taken();
  return outlet_.unsent() == 0 ? Alone::finished : Alone::waiting;
}

bool Send::may_post() {
  if (first_request_ != MPI_REQUEST_NULL) {
    return announced_ ? has_room() : outlet_.posted() < kBatchesBeforeMatch;
  }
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
  account();
  if (first_request_ != MPI_REQUEST_NULL) return complete_if_taken();
  if (!maker_.finished()) return;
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
  account();
}

// A send may always decline to be cancelled, but then it must complete without the receiver.
int Send::cancel() {
  release();
  if (!complete()) set_state(State::complete);
  return MPI_SUCCESS;
}

}  // namespace sluice::pmpi
