// A rank without Sluice would pair its own first collective with ours and get garbage. So ranks
// first find each other through MPI's name service, along a tree, without sending any message.
#include "pmpi/startup/roll_call.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "config/error.h"

namespace sluice::pmpi {
namespace {

constexpr int kFanOut = 32;
constexpr const char* kNoPort = "sluice";

// Name lookups fail on one of these two, depending on the MPI's version.
class ErrorsReturned {
 public:
  ErrorsReturned() {
    for (size_t i = 0; i < comms_.size(); ++i) {
      PMPI_Comm_get_errhandler(comms_[i], &before_[i]);
      PMPI_Comm_set_errhandler(comms_[i], MPI_ERRORS_RETURN);
    }
  }
  ErrorsReturned(const ErrorsReturned&) = delete;
  ErrorsReturned& operator=(const ErrorsReturned&) = delete;
  ~ErrorsReturned() {
    for (size_t i = 0; i < comms_.size(); ++i) {
      PMPI_Comm_set_errhandler(comms_[i], before_[i]);
      PMPI_Errhandler_free(&before_[i]);
    }
  }

 private:
  std::array<MPI_Comm, 2> comms_{MPI_COMM_WORLD, MPI_COMM_SELF};
  std::array<MPI_Errhandler, 2> before_{};
};

template <class Condition>
void await(double seconds, const std::string& who, Condition condition) {
  using namespace std::chrono_literals;
  const double start = PMPI_Wtime();
  while (!condition()) {
    const double waited = PMPI_Wtime() - start;
    if (waited > seconds) {
      throw Error(Cause::bad_input,
                  fmt::format("{} has not answered in {:g} s and seems to run without Sluice. "
                              "Preload libsluice.so on every rank (`sluice run` does), or raise "
                              "SLUICE_STARTUP_TIMEOUT if the job is only slow to start",
                              who, seconds));
    }
    std::this_thread::sleep_for(std::min(waited, 1.0) * 20ms);
  }
}

class NameBoard {
 public:
  explicit NameBoard(int rank) : rank_(rank) {
    // Jobs can share a name server.
    for (const char* variable : {"PMIX_NAMESPACE", "SLURM_JOB_ID", "SLURM_STEP_ID"}) {
      if (const char* value = std::getenv(variable)) job_ += value + std::string(1, '.');
    }
  }

  bool post(const char* notice) {
    const std::string name = name_of(notice, rank_);
    if (PMPI_Publish_name(name.c_str(), MPI_INFO_NULL, kNoPort) != MPI_SUCCESS) return false;
    posted_.push_back(name);
    return true;
  }

  bool shows(const char* notice, int rank) const {
    std::array<char, MPI_MAX_PORT_NAME> port{};
    return PMPI_Lookup_name(name_of(notice, rank).c_str(), MPI_INFO_NULL, port.data()) ==
           MPI_SUCCESS;
  }

  void clear() {
    for (const auto& name : posted_) PMPI_Unpublish_name(name.c_str(), MPI_INFO_NULL, kNoPort);
  }

 private:
  [[nodiscard]] std::string name_of(const char* notice, int rank) const {
    return fmt::format("sluice-{:x}-{}-{}", std::hash<std::string>()(job_), notice, rank);
  }

  int rank_;
  std::string job_;
  std::vector<std::string> posted_;
};

void meet_in_tree(NameBoard& board, int rank, int size, double timeout) {
  const auto has_children = [&](int64_t node) { return node * kFanOut + 1 < size; };
  const auto await_rank = [&](int other) {
    await(timeout, fmt::format("rank {}", other), [&] { return board.shows("here", other); });
  };
  // Those next to a missing rank speak first, since they know which it is.
  const auto await_branch = [&](const char* notice, int other) {
    await(2 * timeout, "some rank", [&] { return board.shows(notice, other); });
  };

  const int parent = (rank - 1) / kFanOut;
  if (rank > 0) await_rank(parent);
  if (has_children(rank)) {
    const int first = rank * kFanOut + 1;
    const int end = std::min(size, first + kFanOut);
    for (int child = first; child < end; ++child) await_rank(child);
    for (int child = first; child < end && has_children(child); ++child) {
      await_branch("complete", child);
    }
    if (rank > 0) board.post("complete");
  }
  if (rank > 0) await_branch("go", parent);
  if (has_children(rank)) board.post("go");
}

}  // namespace

MPI_Comm call_the_roll(int rank, int size, double timeout_seconds) {
  const ErrorsReturned quietly;
  NameBoard board(rank);
  if (size > 1 && board.post("here") && board.shows("here", rank)) {
    meet_in_tree(board, rank, size, timeout_seconds);
  }
  // Without a name service, this wait is the only check.
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  PMPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
  await(2 * timeout_seconds, "some rank", [&] {
    int done = 0;
    for (int i = 0; i < 100 && done == 0; ++i) PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
  PMPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN);
  PMPI_Barrier(copy);
  board.clear();
  return copy;
}

}  // namespace sluice::pmpi
