#include "pmpi/p2p/stash.h"

#include <algorithm>
#include <unordered_map>

#include "pmpi/p2p/first_batch.h"

namespace sluice::pmpi {
namespace {

auto& handed_out = *new std::unordered_map<MPI_Message, Matched>;

}  // namespace

bool Stashed::inspect() {
  if (inspected || !could_be_first_batch(wire_bytes)) return true;
  if (!was_read()) {
    data = Buffer(wire_bytes);
    PMPI_Imrecv(data.data(), static_cast<int>(wire_bytes), MPI_PACKED, &message, &reading);
  }
  int done = 0;
  PMPI_Test(&reading, &done, MPI_STATUS_IGNORE);
  if (done == 0) return false;
  const BatchHeader header = header_of(data);
  coded = header.seal == seal_for(wire_bytes, status.MPI_TAG);
  if (coded) set_bytes(status, header.message_bytes);
  inspected = true;
  return true;
}

std::list<Stashed>::iterator Stash::match(int source, int tag) {
  return std::ranges::find_if(messages_, [&](const Stashed& kept) {
    return (source == MPI_ANY_SOURCE || source == kept.status.MPI_SOURCE) &&
           (tag == MPI_ANY_TAG || tag == kept.status.MPI_TAG);
  });
}

Stashed* Stash::find(Communicator& comm, int source, int tag) {
  if (!comm.stash) return nullptr;
  const auto found = comm.stash->match(source, tag);
  return found == comm.stash->messages_.end() ? nullptr : &*found;
}

std::optional<Stashed> Stash::take(Communicator& comm, int source, int tag) {
  if (!comm.stash) return std::nullopt;
  const auto found = comm.stash->match(source, tag);
  if (found == comm.stash->messages_.end()) return std::nullopt;
  Stashed taken = std::move(*found);
  comm.stash->messages_.erase(found);
  --total_;
  return taken;
}

void Stash::fetch(Communicator& comm, const MPI_Status& probed) {
  if (!comm.stash) comm.stash = std::make_shared<Stash>();
  for (bool at_probed = false; !at_probed;) {
    Stashed next;
    int found = 0;
    PMPI_Improbe(probed.MPI_SOURCE, MPI_ANY_TAG, comm.handle(), &found, &next.message,
                 &next.status);
    if (found == 0) return;
    next.wire_bytes = bytes_in(next.status);
    at_probed = next.status.MPI_TAG == probed.MPI_TAG;
    comm.stash->messages_.push_back(std::move(next));
    ++total_;
  }
}

// The handle is that of an empty message to ourselves, so it also converts to Fortran.
MPI_Message handle_for(Matched matched) {
  MPI_Request sent = MPI_REQUEST_NULL;
  MPI_Message handle = MPI_MESSAGE_NULL;
  PMPI_Isend(nullptr, 0, MPI_BYTE, job.rank, job.largest_tag, job.own_comm, &sent);
  PMPI_Request_free(&sent);
  PMPI_Mprobe(job.rank, job.largest_tag, job.own_comm, &handle, MPI_STATUS_IGNORE);
  handed_out.emplace(handle, std::move(matched));
  return handle;
}

std::optional<Matched> redeem(MPI_Message* handle) {
  if (handed_out.empty() || handle == nullptr) return std::nullopt;
  auto entry = handed_out.extract(*handle);
  if (entry.empty()) return std::nullopt;
  PMPI_Mrecv(nullptr, 0, MPI_BYTE, handle, MPI_STATUS_IGNORE);
  return std::move(entry.mapped());
}

}  // namespace sluice::pmpi
