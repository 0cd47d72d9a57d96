// The calls that send and receive at once.
#include "pmpi/p2p/begin.h"
#include "pmpi/p2p/compound.h"
#include "pmpi/p2p/light.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/progress_thread.h"
#include "pmpi/p2p/requests.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

enum class Buffers : uint8_t { two, one };

int begin_send(const Message& send, Buffers buffers, Sending sending, OperationPtr& operation) {
  if (is_candidate(send)) operation = begin_coded(send, sending);
  if (operation) {
    if (buffers == Buffers::one) operation->release();
    progress::enlist(operation);
    return MPI_SUCCESS;
  }
  const auto native = std::make_shared<NativeOperation>();
  operation = native;
  const bool needs_copy = buffers == Buffers::one && send.bytes() > 0 && send.peer != MPI_PROC_NULL;
  return needs_copy || needs_staging(send) ? post_copy(send, *native)
                                           : send.isend(native->awaited());
}

// Takes its status from the blocking call, as MPI_Sendrecv would.
class NullReceive final : public Operation {
  void advance() override {
    MPI_Status status{};
    PMPI_Recv(nullptr, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &status);
    set_result(status, MPI_SUCCESS);
    set_state(State::retired);
  }
};

int begin_receive(const Message& receive, OperationPtr& operation) {
  if (receive.peer == MPI_PROC_NULL) {
    operation = std::make_shared<NullReceive>();
    return MPI_SUCCESS;
  }
  if (!needs_our_receive(receive)) {
    operation = std::make_shared<NativeOperation>();
    return receive.irecv(operation->awaited());
  }
  const auto ours = make_receive(receive);
  operation = ours;
  const int code = begin(*ours, receive);
  if (code == MPI_SUCCESS && ours->needs_progress()) progress::enlist(ours);
  return code;
}

int begin_exchange(const Message& send, const Message& receive, Buffers buffers, Sending how,
                   OperationPtr& both) {
  OperationPtr sending;
  OperationPtr receiving;
  const int sent = Order::count_send(send, [&] { return begin_send(send, buffers, how, sending); });
  if (sent != MPI_SUCCESS) return sent;
  if (const int code = begin_receive(receive, receiving); code != MPI_SUCCESS) {
    progress::enlist(sending);
    return code;
  }
  if (how == Sending::nonblocking) {
    progress_thread::share(sending);
    progress_thread::share(receiving);
  }
  both = std::make_shared<Compound>(std::vector{receiving, sending});
  return MPI_SUCCESS;
}

int sendrecv_natively(const Message& send, const Message& receive, Buffers buffers,
                      MPI_Status* status) {
  const auto sent = static_cast<int>(send.count);
  if (buffers == Buffers::one) {
    return PMPI_Sendrecv_replace(send.buffer, sent, send.type, send.peer, send.tag, receive.peer,
                                 receive.tag, send.comm, status);
  }
  return PMPI_Sendrecv(send.buffer, sent, send.type, send.peer, send.tag, receive.buffer,
                       static_cast<int>(receive.count), receive.type, receive.peer, receive.tag,
                       send.comm, status);
}

int sendrecv_counted(const Message& send, const Message& receive, MPI_Status* status) {
  Place place(receive);
  MPI_Status got{};
  const int code =
      Order::count_send(send, [&] { return sendrecv_natively(send, receive, Buffers::two, &got); });
  place.settle(got, code);
  copy_status(got, status);
  return code;
}

int sendrecv_lightly(const Message& send, const Message& receive, MPI_Status* status) {
  MPI_Status got{};
  const int code = sendrecv_natively(send, landing(receive), Buffers::two, &got);
  if (code != MPI_SUCCESS || !could_be_first_batch(bytes_in(got))) {
    copy_status(got, status);
    return code;
  }
  return finish_suspect(*make_receive(receive), got, status);
}

int sendrecv(const Message& send, const Message& receive, Buffers buffers, MPI_Status* status) {
  const bool codable = could_get_frames(receive);
  const bool all_small = send.bytes() < job.min_message_bytes && !send.large_count() &&
                         !receive.large_count() &&
                         (!codable || (buffers == Buffers::two && can_be_light(receive)));
  // An MPI may build its MPI_Sendrecv_replace from calls that we would count again.
  const bool countable = buffers == Buffers::two || !Order::kept();
  if (all_small && countable && !needs_staging(send) && !needs_staging(receive) && !job.threaded &&
      !progress::busy() && !Stash::any()) {
    if (report::wanted()) count_plain_send(send, report::Skip::too_small);
    if (codable) return sendrecv_lightly(send, receive, status);
    return Order::kept() ? sendrecv_counted(send, receive, status)
                         : sendrecv_natively(send, receive, buffers, status);
  }
  const progress::CompletionTurn turn;
  OperationPtr both;
  const int code = begin_exchange(send, receive, buffers, Sending::blocking, both);
  return code == MPI_SUCCESS ? progress::complete(both, status) : code;
}

int isendrecv(const Message& send, const Message& receive, Buffers buffers, MPI_Request* request) {
  const Turn turn;
  OperationPtr both;
  const int code = begin_exchange(send, receive, buffers, Sending::nonblocking, both);
  if (code == MPI_SUCCESS) *request = requests::issue({both, {}});
  return code;
}

}  // namespace

#define SLUICE_EXCHANGES(name, suffix, Count, Result, exchange)                                 \
  int wrap::name##suffix(const void* out, Count out_count, MPI_Datatype out_type, int to,       \
                         int out_tag, void* in, Count in_count, MPI_Datatype in_type, int from, \
                         int in_tag, MPI_Comm comm, Result* result) {                           \
    return exchange({out, out_count, out_type, to, out_tag, comm},                              \
                    {in, in_count, in_type, from, in_tag, comm}, Buffers::two, result);         \
  }                                                                                             \
  int wrap::name##_replace##suffix(void* buffer, Count count, MPI_Datatype type, int to,        \
                                   int out_tag, int from, int in_tag, MPI_Comm comm,            \
                                   Result* result) {                                            \
    return exchange({buffer, count, type, to, out_tag, comm},                                   \
                    {buffer, count, type, from, in_tag, comm}, Buffers::one, result);           \
  }

SLUICE_EXCHANGES(Sendrecv, , int, MPI_Status, sendrecv)
SLUICE_EXCHANGES(Sendrecv, _c, MPI_Count, MPI_Status, sendrecv)
SLUICE_EXCHANGES(Isendrecv, , int, MPI_Request, isendrecv)
SLUICE_EXCHANGES(Isendrecv, _c, MPI_Count, MPI_Request, isendrecv)

}  // namespace sluice::pmpi
