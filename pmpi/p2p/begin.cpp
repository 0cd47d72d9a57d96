#include "pmpi/p2p/begin.h"

#include <array>
#include <bit>

#include "pmpi/datatype/byte_types.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/progress_thread.h"
#include "pmpi/p2p/send.h"

namespace sluice::pmpi {
namespace {

// An announcement is one more small message, which a blocking send must not notice.
constexpr uint64_t kLeastAnnouncedWhenBlocking = 4 << 20;

bool is_announced(Sending sending, uint64_t bytes) {
  return job.announces && (sending == Sending::nonblocking || bytes >= kLeastAnnouncedWhenBlocking);
}

}  // namespace

void count_plain_send(const Message& message, report::Skip reason) {
  if (InsideMpi::now()) return;
  report::count_call(Family::send, false);
  if (message.peer != MPI_PROC_NULL) report::count_skipped(reason, message.bytes());
}

bool is_sound(const Message& send) {
  if (InsideMpi::now() || !is_valid(send.comm)) return false;
  if (send.peer == MPI_PROC_NULL) report::count_call(Family::send, false);
  if (send.peer < 0 || send.peer >= Communicator::of(send.comm)->peer_count()) return false;
  if (send.tag < 0 || send.tag > job.largest_tag) return false;
  if (send.buffer != nullptr) return true;
  MPI_Count lowest = 0;  // with MPI_BOTTOM, the type holds the addresses
  MPI_Count extent = 0;
  PMPI_Type_get_true_extent_x(send.type, &lowest, &extent);
  return lowest != 0;
}

// Looking at a message costs up to a microsecond in cold code, which a short one would notice. So
// a rest is remembered by the call's own arguments. A stale entry only sends a message plain.
OperationPtr begin_coded(const Message& send, Sending sending) {
  struct Resting {
    MPI_Comm comm;
    MPI_Datatype type;
    int peer;
    int size_class;
    bool staged;
    policy::Rest* rest;
  };
  static std::array<Resting, 256> table{};
  const int size_class = std::bit_width(static_cast<uint64_t>(send.count));
  const bool staged = needs_staging(send);
  Resting& known = table[static_cast<unsigned>(send.peer * 37 + size_class) % table.size()];
  if (known.rest != nullptr && known.rest->left > 0 && known.comm == send.comm &&
      known.type == send.type && known.peer == send.peer && known.size_class == size_class &&
      known.staged == staged) {
    --known.rest->left;
    if (report::wanted()) count_plain_send(send, known.rest->reason);
    return nullptr;
  }
  if (!is_sound(send)) return nullptr;
  const auto [coded, rest] = Outgoing(send).begin_coded(sending);
  if (settings().rules.empty()) known = {send.comm, send.type, send.peer, size_class, staged, rest};
  return coded;
}

Outgoing::Begun Outgoing::begin_coded(Sending sending) const {
  Begun begun;
  if (comm->handle() == MPI_COMM_NULL) {
    report::count_skipped(report::Skip::not_accelerated, data.size());
  } else {
    Communicator::Peer& to = comm->peer(peer);
    const Mode mode = comm->mode_for({.type = data.layout().content().type, .tag = tag});
    const auto core =
        sending == Sending::blocking_alone ? policy::Core::free : policy::Core::shared;
    const auto [plan, rest] = policy::decide(Family::send, mode, data, to.job_rank, core);
    begun.rest = rest;
    if (plan) {
      Send::Route route{comm->handle(), peer, tag, to.job_rank, &to.unconfirmed_bytes, false, {}};
      if (is_announced(sending, data.size())) route.slot = Order::slot_of_send(*comm, peer, tag);
      begun.coded = Send::start(data, *plan, route);
    }
  }
  report::count_call(Family::send, begun.coded != nullptr);
  return begun;
}

// Without a thread, the link has only what we give it now.
void leave_send(const OperationPtr& send) {
  if (!progress_thread::running() || !send->prepare_to_work_alone()) send->poll();
  progress::leave(send);
}

int post_copy(const Message& send, NativeOperation& operation) {
  const auto copy = std::make_shared<HostCopy>(send);
  copy->fill();
  operation.payload = copy;
  return copy->in_place_of(send).isend(operation.awaited());
}

bool needs_our_receive(const Message& receive) {
  if (!is_valid(receive.comm) || receive.peer == MPI_PROC_NULL) return false;
  if (could_get_frames(receive) || needs_staging(receive)) return true;
  if (receive.count < 0 || receive.type == MPI_DATATYPE_NULL || receive.type == MPI_Datatype{}) {
    Order::skip_receive(receive);
    return false;
  }
  if (Order::kept()) return true;
  return Stash::any() &&
         Stash::find(*Communicator::of(receive.comm), receive.peer, receive.tag) != nullptr;
}

Message landing(const Message& receive) {
  Message adapted = receive;
  adapted.type = landing_type(receive.type);
  return adapted;
}

std::shared_ptr<Receive> make_receive(const Message& receive) {
  return std::make_shared<Receive>(UserBuffer(receive.buffer, receive.count, receive.type),
                                   Communicator::of(receive.comm));
}

int finish_suspect(Receive& operation, MPI_Status got, MPI_Status* status) {
  operation.attend();
  operation.native_done(got, MPI_SUCCESS);
  progress::wait(operation);
  return operation.finish(status);
}

int begin(Receive& operation, const Message& receive) {
  operation.take_place(Place(receive));
  if (Stash::any()) {
    if (auto kept = Stash::take(*Communicator::of(receive.comm), receive.peer, receive.tag)) {
      return operation.adopt(std::move(*kept), landing(receive));
    }
  }
  return operation.post(landing(receive));
}

}  // namespace sluice::pmpi
