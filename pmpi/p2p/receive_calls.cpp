#include "pmpi/p2p/begin.h"
#include "pmpi/p2p/light.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/requests.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

// The usual case: nothing else is under way, so MPI may block, and we only look at what came.
int recv_natively(const Message& message, MPI_Status* status) {
  const bool codable = could_get_frames(message);
  if (!codable && !Order::kept()) return message.pass_to(PMPI_Recv, PMPI_Recv_c, status);
  Place place(message);
  MPI_Status got{};
  const int code = (codable ? landing(message) : message).pass_to(PMPI_Recv, PMPI_Recv_c, &got);
  if (code != MPI_SUCCESS || !codable || !could_be_first_batch(bytes_in(got))) {
    place.settle(got, code);
    copy_status(got, status);
    return code;
  }
  const Turn turn;
  Receive receive({message.buffer, message.count, message.type}, Communicator::of(message.comm));
  receive.take_place(std::move(place));
  return finish_suspect(receive, got, status);
}

int recv(const Message& message, MPI_Status* status) {
  // With threads, a probe could stash our message between the look and the native call.
  const bool undisturbed =
      !job.frames_possible || (!job.threaded && !progress::busy() && !Stash::any());
  if (undisturbed && !needs_staging(message)) return recv_natively(message, status);
  const progress::CompletionTurn turn;
  const auto finish = [status](Operation& operation, int code) {
    if (code != MPI_SUCCESS) return code;
    progress::wait(operation);
    return operation.finish(status);
  };
  if (needs_our_receive(message)) {
    Receive receive({message.buffer, message.count, message.type}, Communicator::of(message.comm));
    return finish(receive, begin(receive, message));
  }
  if (message.peer == MPI_PROC_NULL) return message.pass_to(PMPI_Recv, PMPI_Recv_c, status);
  NativeOperation native;
  return finish(native, message.irecv(native.awaited()));
}

int issue(const std::shared_ptr<Receive>& receive, int code, MPI_Request* request) {
  if (code != MPI_SUCCESS) return code;
  if (receive->needs_progress()) progress::leave(receive);
  *request = requests::issue({receive, {}});
  return MPI_SUCCESS;
}

int irecv(const Message& message, MPI_Request* request) {
  const Turn turn;
  if (request == nullptr || !needs_our_receive(message)) return message.irecv(request);
  if (can_be_light(message)) return post_light(message, request);
  const auto receive = make_receive(message);
  return issue(receive, begin(*receive, message), request);
}

// Holds on to a datatype that the program may free, without running its attribute callbacks.
std::shared_ptr<MPI_Datatype> retain(MPI_Datatype type) {
  const std::shared_ptr<MPI_Datatype> kept(new MPI_Datatype, [](MPI_Datatype* copy) {
    PMPI_Type_free(copy);
    delete copy;
  });
  PMPI_Type_contiguous(1, type, kept.get());
  PMPI_Type_commit(kept.get());
  return kept;
}

// Even a small one is ours, since its message may be in the stash.
int recv_init(const Message& message, MPI_Request* request) {
  const bool staged = needs_staging(message);
  if ((!job.frames_possible && !staged) || request == nullptr || message.peer == MPI_PROC_NULL ||
      message.type == MPI_DATATYPE_NULL) {
    Order::skip_receive(message);
    return message.pass_to(PMPI_Recv_init, PMPI_Recv_init_c, request);
  }
  const Turn turn;
  Message adapted = landing(message);
  const auto native = requests::make_persistent();
  const auto copy = staged ? std::make_shared<HostCopy>(message) : nullptr;
  const int code = (copy ? copy->in_place_of(message) : adapted)
                       .pass_to(PMPI_Recv_init, PMPI_Recv_init_c, native.get());
  if (code != MPI_SUCCESS) return code;

  const auto type = retain(adapted.type);
  adapted.type = *type;
  const auto start =
      [native, copy, type, adapted, comm = Communicator::of(message.comm),
       room = UserBuffer(message.buffer, message.count, message.type)](OperationPtr& operation) {
        const auto receive = std::make_shared<Receive>(room, comm);
        receive->take_place(Place(*comm, adapted.peer, adapted.tag));
        auto kept = Stash::take(*comm, adapted.peer, adapted.tag);
        const int result =
            kept ? receive->adopt(std::move(*kept), adapted) : receive->restart(native, copy);
        if (result == MPI_SUCCESS && receive->needs_progress()) progress::leave(receive);
        operation = receive;
        return result;
      };
  *request = requests::issue({nullptr, start});
  return MPI_SUCCESS;
}

// A handle that is not ours is that of a message which our probe has found to be plain.
int imrecv(const Message& message, MPI_Message* handle, MPI_Request* request) {
  const Turn turn;
  std::optional<Matched> matched = redeem(handle);
  if (!matched && needs_staging(message) && handle != nullptr && *handle != MPI_MESSAGE_NO_PROC) {
    matched.emplace().message.message = std::exchange(*handle, MPI_MESSAGE_NULL);
  }
  if (!matched) return message.imrecv(handle, request);
  const auto receive = std::make_shared<Receive>(
      UserBuffer(message.buffer, message.count, message.type), matched->comm);
  return issue(receive, receive->adopt(std::move(matched->message), message), request);
}

int mrecv(const Message& message, MPI_Message* handle, MPI_Status* status) {
  MPI_Request request = MPI_REQUEST_NULL;
  if (handle != nullptr && *handle == MPI_MESSAGE_NO_PROC) {
    return PMPI_Mrecv(message.buffer, 0, message.type, handle, status);
  }
  const int code = imrecv(message, handle, &request);
  return code == MPI_SUCCESS ? wrap::Wait(&request, status) : code;
}

Message matched_into(void* buffer, MPI_Count count, MPI_Datatype type) {
  return {buffer, count, type, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_NULL};
}

}  // namespace

#define SLUICE_RECEIVES(suffix, Count)                                                         \
  int wrap::Recv##suffix(void* buffer, Count count, MPI_Datatype type, int peer, int tag,      \
                         MPI_Comm comm, MPI_Status* status) {                                  \
    return recv({buffer, count, type, peer, tag, comm}, status);                               \
  }                                                                                            \
  int wrap::Irecv##suffix(void* buffer, Count count, MPI_Datatype type, int peer, int tag,     \
                          MPI_Comm comm, MPI_Request* request) {                               \
    return irecv({buffer, count, type, peer, tag, comm}, request);                             \
  }                                                                                            \
  int wrap::Recv_init##suffix(void* buffer, Count count, MPI_Datatype type, int peer, int tag, \
                              MPI_Comm comm, MPI_Request* request) {                           \
    return recv_init({buffer, count, type, peer, tag, comm}, request);                         \
  }                                                                                            \
  int wrap::Mrecv##suffix(void* buffer, Count count, MPI_Datatype type, MPI_Message* handle,   \
                          MPI_Status* status) {                                                \
    return mrecv(matched_into(buffer, count, type), handle, status);                           \
  }                                                                                            \
  int wrap::Imrecv##suffix(void* buffer, Count count, MPI_Datatype type, MPI_Message* handle,  \
                           MPI_Request* request) {                                             \
    return imrecv(matched_into(buffer, count, type), handle, request);                         \
  }

SLUICE_RECEIVES(, int)
SLUICE_RECEIVES(_c, MPI_Count)

}  // namespace sluice::pmpi
