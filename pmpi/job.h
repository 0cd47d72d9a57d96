// What every wrapper knows about the running job.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <string_view>

#include "config/settings.h"

namespace sluice::pmpi {

// Valid from the start of MPI_Init; the defaults in a program that never calls it.
const Settings& settings();

// Whether MPI_Init has found Sluice on every rank of MPI_COMM_WORLD.
bool job_started();

// Whether every member of `comm` is known to run Sluice with our settings. Local.
bool all_run_sluice(MPI_Comm comm);

// Writes "sluice: rank N: ..." to standard error.
void warn(std::string_view message);

// For faults that leave no way on: says why, and ends the job.
[[noreturn]] void abort_job(std::string_view message);

// Marks a native call in which MPI may call MPI, as its I/O layer does. Such inner traffic goes
// plain and stays out of the report.
class InsideMpi {
 public:
  InsideMpi() { ++depth_; }
  ~InsideMpi() { --depth_; }
  InsideMpi(const InsideMpi&) = delete;
  InsideMpi& operator=(const InsideMpi&) = delete;

  static bool now() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

}  // namespace sluice::pmpi
