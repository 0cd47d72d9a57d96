#include "pmpi/communicator.h"

#include <array>

#include "pmpi/job.h"

namespace sluice::pmpi {

using Holder = std::shared_ptr<Communicator>;

// Runs inside MPI, under its locks, so it must not wait for the Turn.
int Communicator::detach(MPI_Comm /*comm*/, int /*key*/, void* holder, void* /*state*/) {
  const std::unique_ptr<Holder> held(static_cast<Holder*>(holder));
  (*held)->handle_ = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

const Holder& Communicator::of(MPI_Comm comm) {
  static Holder& latest = *new Holder;
  if (latest && latest->handle() == comm) return latest;

  if (key_ == MPI_KEYVAL_INVALID)
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, detach, &key_, nullptr);
  Holder* holder = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(comm, key_, static_cast<void*>(&holder), &found);
  if (found == 0) {
    holder = new Holder(std::make_shared<Communicator>(comm));
    PMPI_Comm_set_attr(comm, key_, holder);
  }
  latest = *holder;
  return latest;
}

void Communicator::forget(MPI_Comm comm) {
  if (key_ == MPI_KEYVAL_INVALID) return;
  void* holder = nullptr;
  int found = 0;
  PMPI_Comm_get_attr(comm, key_, static_cast<void*>(&holder), &found);
  if (found != 0) PMPI_Comm_delete_attr(comm, key_);
}

Communicator::Communicator(MPI_Comm comm)
    : handle_(comm), inter_(pmpi::is_inter(comm)), peer_count_(peers_in(comm)) {}

Communicator::Peer& Communicator::peer(int rank) {
  const auto [place, added] = peers_.try_emplace(rank);
  Peer& peer = place->second;
  if (added && handle() == MPI_COMM_WORLD) {
    peer.job_rank = rank;
  } else if (added) {
    MPI_Group group = MPI_GROUP_NULL;
    (inter_ ? PMPI_Comm_remote_group : PMPI_Comm_group)(handle(), &group);
    PMPI_Group_translate_ranks(group, 1, &rank, job.group, &peer.job_rank);
    PMPI_Group_free(&group);
  }
  return peer;
}

Mode Communicator::mode_for(Traffic traffic) const {
  if (settings().rules.empty()) return settings().mode_for(traffic);
  std::array<char, MPI_MAX_OBJECT_NAME> name{};
  int length = 0;
  PMPI_Comm_get_name(handle(), name.data(), &length);
  traffic.communicator = name.data();
  return settings().mode_for(traffic);
}

int Communicator::raise(int code) const {
  PMPI_Comm_call_errhandler(handle() == MPI_COMM_NULL ? MPI_COMM_WORLD : handle(), code);
  return code;
}

}  // namespace sluice::pmpi
