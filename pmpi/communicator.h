#pragma once

#include <mpi.h>

#include <atomic>
#include <memory>
#include <unordered_map>

#include "config/settings.h"

namespace sluice::pmpi {

inline int rank_in(MPI_Comm comm) {
  int rank = 0;
  PMPI_Comm_rank(comm, &rank);
  return rank;
}

inline int size_of(MPI_Comm comm) {
  int size = 0;
  PMPI_Comm_size(comm, &size);
  return size;
}

inline bool is_inter(MPI_Comm comm) {
  int inter = 0;
  PMPI_Comm_test_inter(comm, &inter);
  return inter != 0;
}

inline int peers_in(MPI_Comm comm) {
  int size = 0;
  (is_inter(comm) ? PMPI_Comm_remote_size : PMPI_Comm_size)(comm, &size);
  return size;
}

class Order;
class Stash;
class Team;

// Our state for one of the program's communicators. Needs the Turn.
class Communicator {
 public:
  struct Peer {
    int job_rank = MPI_UNDEFINED;    // undefined for a process of another job
    uint64_t unconfirmed_bytes = 0;  // sent since the peer was last known to keep up
  };

  // Made on first use. Operations keep it alive after the program has freed the handle.
  static const std::shared_ptr<Communicator>& of(MPI_Comm comm);

  static void forget(MPI_Comm comm);

  explicit Communicator(MPI_Comm comm);

  // MPI_COMM_NULL once the program has freed it.
  [[nodiscard]] MPI_Comm handle() const { return handle_; }
  [[nodiscard]] bool is_inter() const { return inter_; }
  [[nodiscard]] int peer_count() const { return peer_count_; }

  Peer& peer(int rank);
  [[nodiscard]] Mode mode_for(Traffic traffic) const;

  // Calls the communicator's error handler, and returns `code`.
  [[nodiscard]] int raise(int code) const;

  std::shared_ptr<Order> order;  // made by the first message, in a job with a progress thread
  std::shared_ptr<Stash> stash;  // made by the first probe that needs it
  std::shared_ptr<Team> team;    // made by the first collective that needs it

 private:
  static int detach(MPI_Comm comm, int key, void* holder, void* state);

  static inline int key_ = MPI_KEYVAL_INVALID;

  std::atomic<MPI_Comm> handle_;
  bool inter_;
  int peer_count_;
  std::unordered_map<int, Peer> peers_;
};

}  // namespace sluice::pmpi
