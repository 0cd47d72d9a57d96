// Decides what a send or a receive of the program becomes, and begins it.
#pragma once

#include "pmpi/p2p/first_batch.h"
#include "pmpi/p2p/message.h"
#include "pmpi/p2p/receive.h"
#include "pmpi/policy/policy.h"
#include "pmpi/report.h"

namespace sluice::pmpi {

// Counts a send of the program that goes plain.
void count_plain_send(const Message& message, report::Skip reason);

// Whether the policy should look at a send; if not, it is counted as plain. Needs no Turn.
inline bool is_candidate(const Message& message) {
  if (message.bytes() >= job.min_message_bytes) return true;
  if (report::wanted()) count_plain_send(message, report::Skip::too_small);
  return false;
}

// How the program sends, which tells who is there to do the work.
enum class Sending : uint8_t { nonblocking, blocking, blocking_alone };

// A send, kept in a form that outlives the program's datatype and communicator handles.
struct Outgoing {
  explicit Outgoing(const Message& send)
      : data(send.buffer, send.count, send.type),
        comm(Communicator::of(send.comm)),
        peer(send.peer),
        tag(send.tag) {}

  struct Begun {
    OperationPtr coded;            // null, and counted, if it is to go plain
    policy::Rest* rest = nullptr;  // as in policy::Decision
  };
  [[nodiscard]] Begun begin_coded(Sending sending) const;

  UserBuffer data;
  std::shared_ptr<Communicator> comm;
  int peer;
  int tag;
};

// Whether a send is real traffic of the program. MPI reports what is wrong with any other.
bool is_sound(const Message& send);

OperationPtr begin_coded(const Message& send, Sending sending);

// For a coded send whose call now returns.
void leave_send(const OperationPtr& send);

// Sends a plain, packed copy, so that a receive can overwrite the original, or so that MPI
// never sees device memory.
int post_copy(const Message& send, NativeOperation& operation);

// Whether a first batch could fit. One that does not is a truncation, which MPI reports itself.
inline bool could_get_frames(const Message& receive) {
  return job.frames_possible && receive.bytes() >= kShortestFirstBatch;
}

// Whether only our own receive can be right: else MPI's may be used as it is. Needs the Turn.
bool needs_our_receive(const Message& receive);

// `receive` with a type that can take a first batch.
Message landing(const Message& receive);

std::shared_ptr<Receive> make_receive(const Message& receive);

// Ends a receive that MPI has completed by itself, with the length of a first batch.
int finish_suspect(Receive& operation, MPI_Status got, MPI_Status* status);

// Takes a message from the stash, or else posts the receive. Returns MPI's error code.
int begin(Receive& operation, const Message& receive);

}  // namespace sluice::pmpi
