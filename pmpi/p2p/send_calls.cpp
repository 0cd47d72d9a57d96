#include "pmpi/p2p/begin.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/requests.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

// The native calls of one send mode.
template <auto blocking, auto large_blocking, auto immediate, auto large_immediate>
struct SendMode {
  static int post(const Message& send, MPI_Request* request) {
    if (request == nullptr || !needs_staging(send))
      return send.pass_to(immediate, large_immediate, request);
    const Turn turn;
    const auto copy = std::make_shared<HostCopy>(send);
    copy->fill();
    const auto operation = std::make_shared<NativeOperation>();
    operation->payload = copy;
    const int code =
        copy->in_place_of(send).pass_to(immediate, large_immediate, operation->awaited());
    if (code == MPI_SUCCESS) *request = requests::issue({operation, {}});
    return code;
  }

  static int send_plain(const Message& send) {
    if (!needs_staging(send)) return send_from_host(send);
    const HostCopy copy(send);
    copy.fill();
    return send_from_host(copy.in_place_of(send));
  }

  // While it waits, our other operations must go on.
  static int send_from_host(const Message& send) {
    if (!progress::busy()) {
      progress::before_blocking();
      return send.pass_to(blocking, large_blocking);
    }
    const Turn turn;
    NativeOperation operation;
    if (const int code = post(send, operation.awaited()); code != MPI_SUCCESS) return code;
    progress::wait(operation);
    return operation.error();
  }
};

using Standard = SendMode<PMPI_Send, PMPI_Send_c, PMPI_Isend, PMPI_Isend_c>;
using Ready = SendMode<PMPI_Rsend, PMPI_Rsend_c, PMPI_Irsend, PMPI_Irsend_c>;
using Synchronous = SendMode<PMPI_Ssend, PMPI_Ssend_c, PMPI_Issend, PMPI_Issend_c>;
using Buffered = SendMode<PMPI_Bsend, PMPI_Bsend_c, PMPI_Ibsend, PMPI_Ibsend_c>;

template <class Native>
int send(const Message& message) {
  if (is_candidate(message)) {
    const Turn turn;
    const Sending sending = progress::busy() ? Sending::blocking : Sending::blocking_alone;
    if (const OperationPtr coded = begin_coded(message, sending)) {
      return progress::complete(coded, MPI_STATUS_IGNORE);
    }
  }
  return Native::send_plain(message);
}

template <class Native>
int isend(const Message& message, MPI_Request* request) {
  if (is_candidate(message) && request != nullptr) {
    const Turn turn;
    if (const OperationPtr coded = begin_coded(message, Sending::nonblocking)) {
      leave_send(coded);
      *request = requests::issue({coded, {}});
      return MPI_SUCCESS;
    }
  }
  return Native::post(message, request);
}

enum class Rounds : uint8_t { plain, may_be_coded };

// The native request stays beside ours, for the rounds that go plain.
template <auto init, auto large_init>
int send_init(const Message& message, Rounds rounds, MPI_Request* request) {
  const Turn turn;
  const bool codable = rounds == Rounds::may_be_coded && message.bytes() >= job.min_message_bytes;
  const bool staged = needs_staging(message);
  if ((!codable && !staged) || request == nullptr || !is_sound(message)) {
    Order::skip_sends(message);
    return message.pass_to(init, large_init, request);
  }
  const auto native = requests::make_persistent();
  const auto copy = staged ? std::make_shared<HostCopy>(message) : nullptr;
  const int code =
      (copy ? copy->in_place_of(message) : message).pass_to(init, large_init, native.get());
  if (code != MPI_SUCCESS) return code;
  const auto start = [native, copy, codable, send = Outgoing(message)](OperationPtr& operation) {
    return Order::count_send(*send.comm, send.peer, send.tag, [&] {
      operation = codable ? send.begin_coded(Sending::nonblocking).coded : nullptr;
      if (operation) {
        leave_send(operation);
        return MPI_SUCCESS;
      }
      const auto plain = std::make_shared<NativeOperation>(NativeRequest(native));
      if (copy) copy->fill();
      plain->payload = copy;
      operation = plain;
      return PMPI_Start(native.get());
    });
  };
  *request = requests::issue({nullptr, start});
  return MPI_SUCCESS;
}

// A probe would take a synchronous send's first batch, and so end the send too early. A buffered
// send must fit the space that the program has attached.
Message counted_plain(const Message& message) {
  if (report::wanted() && is_candidate(message))
    count_plain_send(message, report::Skip::not_accelerated);
  return message;
}

}  // namespace

// Each call comes with an int count, and with a large one.
#define SLUICE_SEND(name, Count, body)                                                  \
  int wrap::name(const void* buffer, Count count, MPI_Datatype type, int peer, int tag, \
                 MPI_Comm comm) {                                                       \
    const Message message(buffer, count, type, peer, tag, comm);                        \
    return body;                                                                        \
  }
#define SLUICE_ISEND(name, Count, body)                                                 \
  int wrap::name(const void* buffer, Count count, MPI_Datatype type, int peer, int tag, \
                 MPI_Comm comm, MPI_Request* request) {                                 \
    const Message message(buffer, count, type, peer, tag, comm);                        \
    return body;                                                                        \
  }
#define SLUICE_COUNTED(call) Order::count_send(message, [&] { return call; })
#define SLUICE_BOTH(define, name, body) define(name, int, body) define(name##_c, MPI_Count, body)

SLUICE_BOTH(SLUICE_SEND, Send, SLUICE_COUNTED(send<Standard>(message)))
SLUICE_BOTH(SLUICE_SEND, Rsend, SLUICE_COUNTED(send<Ready>(message)))
SLUICE_BOTH(SLUICE_SEND, Ssend, SLUICE_COUNTED(Synchronous::send_plain(counted_plain(message))))
SLUICE_BOTH(SLUICE_SEND, Bsend, SLUICE_COUNTED(Buffered::send_plain(counted_plain(message))))
SLUICE_BOTH(SLUICE_ISEND, Isend, SLUICE_COUNTED(isend<Standard>(message, request)))
SLUICE_BOTH(SLUICE_ISEND, Irsend, SLUICE_COUNTED(isend<Ready>(message, request)))
SLUICE_BOTH(SLUICE_ISEND, Issend,
            SLUICE_COUNTED(Synchronous::post(counted_plain(message), request)))
SLUICE_BOTH(SLUICE_ISEND, Ibsend, SLUICE_COUNTED(Buffered::post(counted_plain(message), request)))
SLUICE_BOTH(SLUICE_ISEND, Send_init,
            (send_init<PMPI_Send_init, PMPI_Send_init_c>(message, Rounds::may_be_coded, request)))
SLUICE_BOTH(SLUICE_ISEND, Rsend_init,
            (send_init<PMPI_Rsend_init, PMPI_Rsend_init_c>(message, Rounds::may_be_coded, request)))
SLUICE_BOTH(SLUICE_ISEND, Ssend_init,
            (send_init<PMPI_Ssend_init, PMPI_Ssend_init_c>(message, Rounds::plain, request)))
SLUICE_BOTH(SLUICE_ISEND, Bsend_init,
            (send_init<PMPI_Bsend_init, PMPI_Bsend_init_c>(message, Rounds::plain, request)))

}  // namespace sluice::pmpi
