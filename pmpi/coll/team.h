#pragma once

#include <mpi.h>

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "pmpi/coll/algorithms.h"
#include "pmpi/communicator.h"
#include "pmpi/report.h"

namespace sluice::pmpi {

// The ranks of a communicator, as our collectives see them. Needs the Turn.
//
// Collectives of all communicators share the job's private channels. Each rank sends under a tag
// of its own for this communicator, its lane, so they cannot be mixed up, and no communicator has
// to be copied.
class Team {
 public:
  struct Member {
    int job_rank;
    int lane;
    int host;  // the lowest job rank on it
  };

  // What the ranks last agreed on for one family and size of call.
  struct Verdict {
    uint64_t calls = 0;
    Machine machine;
    Codec codec = Codec::automatic;  // the slowest that all ranks found worth its time
    std::optional<report::Skip> refusal;
  };

  // The communicator's team, made by a collective exchange on first use. Null if it has outsiders
  // or is an intercommunicator.
  static std::shared_ptr<Team> assemble(const std::shared_ptr<Communicator>& comm);

  // The same without communicating, so also null if no blocking collective has assembled it.
  static std::shared_ptr<Team> existing(const std::shared_ptr<Communicator>& comm);

  Team() = default;
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] bool is_settled() const { return size_ == 0 || !members_.empty(); }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] int hosts() const { return hosts_; }
  [[nodiscard]] Member member(int rank) const {
    return members_.empty() ? Member{rank, kWorldLane, 0} : members_[rank];
  }

  // All ranks, those of one host next to each other. Only in an assembled team.
  [[nodiscard]] const std::vector<int>& by_host() const { return by_host_; }

  std::unordered_map<uint32_t, Verdict> verdicts;

 private:
  static constexpr int kWorldLane = 0;

  void exchange_members(MPI_Comm comm);

  int rank_ = 0;
  int size_ = 0;  // 0 if the communicator cannot have a team
  int hosts_ = 1;
  int lane_ = kWorldLane;
  std::vector<Member> members_;  // empty for MPI_COMM_WORLD until it is assembled
  std::vector<int> by_host_;
};

}  // namespace sluice::pmpi
