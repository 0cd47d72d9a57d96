#include "pmpi/job.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace sluice::pmpi {
namespace {

bool within_job(MPI_Group group) {
  MPI_Group outsiders = MPI_GROUP_NULL;
  int count = 0;
  PMPI_Group_difference(group, job.group, &outsiders);
  PMPI_Group_size(outsiders, &count);
  PMPI_Group_free(&outsiders);
  return count == 0;
}

}  // namespace

bool all_run_sluice(MPI_Comm comm) {
  if (!job.started) return false;
  if (comm == MPI_COMM_WORLD || comm == MPI_COMM_SELF) return true;
  int inter = 0;
  PMPI_Comm_test_inter(comm, &inter);
  bool all = true;
  for (int side = 0; side <= inter; ++side) {
    MPI_Group group = MPI_GROUP_NULL;
    (side == 0 ? PMPI_Comm_group : PMPI_Comm_remote_group)(comm, &group);
    all = all && within_job(group);
    PMPI_Group_free(&group);
  }
  return all;
}

void warn(std::string_view message) {
  std::fputs(fmt::format("sluice: rank {}: {}\n", job.rank, message).c_str(), stderr);
}

void abort_job(std::string_view message) {
  warn(message);
  // MPICH's launcher drops output that it has not yet passed on when the abort reaches it.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::abort();
}

}  // namespace sluice::pmpi
