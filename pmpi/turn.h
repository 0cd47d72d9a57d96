#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <thread>

#include "pmpi/job.h"

namespace sluice::pmpi {

// The one lock around messages, requests and communicator state; taken only under
// MPI_THREAD_MULTIPLE or beside a progress thread. It is recursive because MPI calls back into the
// program, and into us.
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

  // For the progress thread, which always gives way to the program.
  static bool wanted() { return waiting_.load(std::memory_order_relaxed) > 0; }
  template <class Work>
  static auto if_free(Work work) -> std::optional<decltype(work())> {
    if (wanted()) return std::nullopt;
    const std::unique_lock hold(mutex_, std::try_to_lock);
    return hold ? std::optional(work()) : std::nullopt;
  }

 private:
  static void lock() {
    if (!job.takes_turns || mutex_.try_lock()) return;
    ++waiting_;
    mutex_.lock();
    --waiting_;
  }
  static void unlock() {
    if (job.takes_turns) mutex_.unlock();
  }

  static inline std::recursive_mutex mutex_;
  static inline std::atomic<int> waiting_ = 0;
};

}  // namespace sluice::pmpi
