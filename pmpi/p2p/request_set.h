#pragma once

#include <span>
#include <vector>

#include "pmpi/p2p/requests.h"

namespace sluice::pmpi {

// An array of the program's requests, ours and native ones mixed. Needs the Turn.
class RequestSet {
 public:
  // Whether complete requests end, as in MPI_Test, or stay, as in MPI_Request_get_status.
  enum class Complete : uint8_t { take, keep };

  RequestSet(int count, const MPI_Request* handles, Complete complete);
  ~RequestSet();
  RequestSet(const RequestSet&) = delete;
  RequestSet& operator=(const RequestSet&) = delete;

  [[nodiscard]] bool has_ours() const { return !ours_.empty(); }

  // Promises to go on testing until all are complete.
  void attend() const;

  // As the MPI calls of these names.
  int test_all(int* flag, MPI_Status* statuses);
  int test_any(int* index, int* flag, MPI_Status* status);
  int test_some(int* count, int* indices, MPI_Status* statuses);

 private:
  struct Ours {
    int index;
    requests::Request* request;
  };

  void poll_each();
  int finish(const Ours& ours, MPI_Status* status);

  // Finishes one of several, whose errors go in their statuses. `code` is the call's so far.
  void finish_among(const Ours& ours, MPI_Status* statuses, int place, int filled, int& code);

  int count_;
  MPI_Request* handles_;
  bool take_;
  bool has_native_ = false;
  std::vector<Ours> ours_;  // the active ones
  size_t known_complete_ = 0;
  static inline auto& spare_ = *new std::vector<Ours>;  // saves polling loops an allocation
};

}  // namespace sluice::pmpi
