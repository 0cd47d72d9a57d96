// What every wrapper knows about the running job.
#pragma once

#include <mpi.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <new>
#include <string>
#include <string_view>

#include "config/error.h"
#include "config/settings.h"
#include "transports/hosts.h"
#include "transports/transport.h"

namespace sluice::pmpi {

// Set up in MPI_Init, and constant from then on but for `paused`.
struct Job {
  Settings settings;
  bool started = false;
  bool threaded = false;         // MPI_THREAD_MULTIPLE
  bool takes_turns = false;      // that, or this rank has a progress thread
  bool announces = false;        // whether any rank has one
  bool frames_possible = false;  // whether any rank may ever send a coded message
  bool stages = false;           // whether we must keep device memory from MPI
  int rank = 0;
  int size = 1;
  int largest_tag = 0;
  uint64_t min_message_bytes = 0;  // the setting, or what the protocol needs
  uint64_t secret = 0;             // tells a frame from the program's data
  MPI_Group group = MPI_GROUP_NULL;
  MPI_Comm own_comm = MPI_COMM_NULL;  // the whole job, for our collectives
  std::unique_ptr<Transport> transport;
  std::string network_card;  // that the transport uses; empty if unknown
  Hosts hosts;
  std::atomic<bool> paused = false;
};

// Never destroyed, since programs call MPI from exit handlers.
inline Job& job = *new Job;

// Valid from the start of MPI_Init; the defaults in a program that never calls it.
inline const Settings& settings() { return job.settings; }

// Whether MPI_Init has found Sluice on every rank of MPI_COMM_WORLD.
inline bool job_started() { return job.started; }

// Whether every member of `comm` is known to run Sluice with our settings. Local.
bool all_run_sluice(MPI_Comm comm);

// Writes "sluice: rank N: ..." to standard error.
void warn(std::string_view message);

// For faults that leave no way on: says why, and ends the job.
[[noreturn]] void abort_job(std::string_view message);

// Keeps our exceptions from the program. Those that its own error handlers throw pass.
template <class Work>
auto guarded(Work work) {
  try {
    return work();
  } catch (const Error& error) {
    abort_job(error.what());
  } catch (const std::bad_alloc&) {
    abort_job("out of memory");
  }
}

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
