#include "pmpi/p2p/first_batch.h"
#include "pmpi/p2p/order.h"
#include "pmpi/p2p/progress.h"
#include "pmpi/p2p/stash.h"
#include "pmpi/wrappers.h"

namespace sluice::pmpi {
namespace {

bool is_ours(int source, MPI_Comm comm) {
  return job.frames_possible && source != MPI_PROC_NULL && is_valid(comm);
}

// A matched probe uses up a message, as a receive does.
void count_taken(Communicator& comm, const MPI_Status& status) {
  Place(comm, status.MPI_SOURCE, status.MPI_TAG).settle(status, MPI_SUCCESS);
}

// With `handle`, the message is taken as well.
bool look_in_stash(int source, int tag, MPI_Comm comm, MPI_Message* handle, MPI_Status* status) {
  const std::shared_ptr<Communicator> state = Communicator::of(comm);
  Stashed* kept = Stash::find(*state, source, tag);
  if (kept == nullptr || !kept->inspect()) return false;
  copy_status(kept->status, status);
  if (handle != nullptr) {
    count_taken(*state, kept->status);
    Stashed taken = *Stash::take(*state, source, tag);
    *handle = taken.was_read() ? handle_for({std::move(taken), state}) : taken.message;
  }
  return true;
}

int look(int source, int tag, MPI_Comm comm, int* found, MPI_Message* handle, MPI_Status* status) {
  if (!Stash::any() || Stash::find(*Communicator::of(comm), source, tag) == nullptr) {
    MPI_Status seen{};
    const int code = PMPI_Iprobe(source, tag, comm, found, &seen);
    if (code != MPI_SUCCESS || *found == 0) return code;
    if (!could_be_first_batch(bytes_in(seen))) {
      copy_status(seen, status);
      if (handle == nullptr) return code;
      const int taken = PMPI_Improbe(seen.MPI_SOURCE, seen.MPI_TAG, comm, found, handle, status);
      if (taken == MPI_SUCCESS && *found != 0) count_taken(*Communicator::of(comm), seen);
      return taken;
    }
    Stash::fetch(*Communicator::of(comm), seen);
  }
  *found = look_in_stash(source, tag, comm, handle, status) ? 1 : 0;
  return MPI_SUCCESS;
}

int look_once(int source, int tag, MPI_Comm comm, int* found, MPI_Message* handle,
              MPI_Status* status) {
  const Turn turn;
  progress::step();
  return look(source, tag, comm, found, handle, status);
}

int look_until_found(int source, int tag, MPI_Comm comm, MPI_Message* handle, MPI_Status* status) {
  const Turn turn;
  int code = MPI_SUCCESS;
  progress::until([&] {
    int found = 0;
    code = look(source, tag, comm, &found, handle, status);
    return found != 0 || code != MPI_SUCCESS;
  });
  return code;
}

}  // namespace

int wrap::Iprobe(int source, int tag, MPI_Comm comm, int* found, MPI_Status* status) {
  if (!is_ours(source, comm)) return PMPI_Iprobe(source, tag, comm, found, status);
  return look_once(source, tag, comm, found, nullptr, status);
}

int wrap::Improbe(int source, int tag, MPI_Comm comm, int* found, MPI_Message* handle,
                  MPI_Status* status) {
  if (!is_ours(source, comm)) return PMPI_Improbe(source, tag, comm, found, handle, status);
  if (handle != nullptr) *handle = MPI_MESSAGE_NULL;
  return look_once(source, tag, comm, found, handle, status);
}

int wrap::Probe(int source, int tag, MPI_Comm comm, MPI_Status* status) {
  if (!is_ours(source, comm)) return PMPI_Probe(source, tag, comm, status);
  return look_until_found(source, tag, comm, nullptr, status);
}

int wrap::Mprobe(int source, int tag, MPI_Comm comm, MPI_Message* handle, MPI_Status* status) {
  if (!is_ours(source, comm)) return PMPI_Mprobe(source, tag, comm, handle, status);
  return look_until_found(source, tag, comm, handle, status);
}

}  // namespace sluice::pmpi
