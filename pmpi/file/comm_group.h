#pragma once

#include <mpi.h>

#include "io/group.h"
#include "pmpi/communicator.h"

namespace sluice::pmpi::file {

// The ranks of an open file, on a communicator of their own.
class CommGroup final : public io::Group {
 public:
  explicit CommGroup(MPI_Comm comm);  // collective

  // Not left to the destructor, which may run after MPI_Finalize for a file that is never closed.
  void release() { PMPI_Comm_free(&comm_); }

  void max(std::span<uint64_t> values) override;
  uint64_t sum_before(uint64_t value) override;
  void broadcast(MutableBytes bytes, int root) override;
  std::vector<io::Extent> gather(std::span<const io::Extent> mine, bool for_all) override;

 private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

}  // namespace sluice::pmpi::file
