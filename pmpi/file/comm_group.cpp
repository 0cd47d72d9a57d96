#include "pmpi/file/comm_group.h"

#include <algorithm>
#include <climits>
#include <numeric>

namespace sluice::pmpi::file {

CommGroup::CommGroup(MPI_Comm comm) : Group(rank_in(comm), size_of(comm)) {
  MPI_Group members = MPI_GROUP_NULL;
  PMPI_Comm_group(comm, &members);
  const int code = PMPI_Comm_create(comm, members, &comm_);  // fires no attribute callbacks
  PMPI_Group_free(&members);
  if (code != MPI_SUCCESS) throw Error(Cause::io, "MPI has no communicator left for a file");
  PMPI_Comm_set_errhandler(comm_, MPI_ERRORS_ARE_FATAL);
}

void CommGroup::max(std::span<uint64_t> values) {
  if (size() == 1) return;
  PMPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_INT64_T, MPI_MAX,
                 comm_);
}

uint64_t CommGroup::sum_before(uint64_t value) {
  uint64_t sum = 0;
  PMPI_Exscan(&value, &sum, 1, MPI_UINT64_T, MPI_SUM, comm_);
  return leads() ? 0 : sum;
}

void CommGroup::broadcast(MutableBytes bytes, int root) {
  while (!bytes.empty()) {
    const size_t piece = std::min(bytes.size(), size_t{1} << 30);
    PMPI_Bcast(bytes.data(), static_cast<int>(piece), MPI_BYTE, root, comm_);
    bytes = bytes.subspan(piece);
  }
}

std::vector<io::Extent> CommGroup::gather(std::span<const io::Extent> mine, bool for_all) {
  const uint64_t count = mine.size();
  std::vector<uint64_t> wide_counts(size());
  PMPI_Allgather(&count, 1, MPI_UINT64_T, wide_counts.data(), 1, MPI_UINT64_T, comm_);
  const uint64_t total = std::accumulate(wide_counts.begin(), wide_counts.end(), uint64_t{0});
  if (total > INT_MAX) {
    throw Error(Cause::unsupported, "a compressed file takes at most 2^31 extents between syncs");
  }
  const std::vector<int> counts(wide_counts.begin(), wide_counts.end());
  std::vector<int> starts(counts.size());
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);

  std::vector<io::Extent> all(for_all || leads() ? total : 0);
  MPI_Datatype extent = MPI_DATATYPE_NULL;
  PMPI_Type_contiguous(sizeof(io::Extent), MPI_BYTE, &extent);
  PMPI_Type_commit(&extent);
  if (for_all) {
    PMPI_Allgatherv(mine.data(), counts[rank()], extent, all.data(), counts.data(), starts.data(),
                    extent, comm_);
  } else {
    PMPI_Gatherv(mine.data(), counts[rank()], extent, all.data(), counts.data(), starts.data(),
                 extent, 0, comm_);
  }
  PMPI_Type_free(&extent);
  return all;
}

}  // namespace sluice::pmpi::file
