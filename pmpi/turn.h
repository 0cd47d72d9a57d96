#pragma once

#include <mutex>
#include <thread>

#include "pmpi/job.h"

namespace sluice::pmpi {

// The one lock around messages, requests and communicator state; taken only under
// MPI_THREAD_MULTIPLE. It is recursive because MPI calls back into the program, and into us.
class Turn {
 public:
  Turn() { lock(); }
  ~Turn() { unlock(); }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  // Lets other threads in, between two polls of a blocking call.
  static void pass() {
    if (!job.threaded) return;
    mutex_.unlock();
    std::this_thread::yield();
    mutex_.lock();
  }

  // Makes a native call that may block, without the lock.
  template <class Call>
  static int outside(Call call) {
    const struct Released {
      Released() { unlock(); }
      ~Released() { lock(); }
    } released;
    return call();
  }

 private:
  static void lock() {
    if (job.threaded) mutex_.lock();
  }
  static void unlock() {
    if (job.threaded) mutex_.unlock();
  }

  static inline std::recursive_mutex mutex_;
};

}  // namespace sluice::pmpi
