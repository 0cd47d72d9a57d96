#include "engine/workers.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>

#include "config/blocked_signals.h"
#include "config/settings.h"

namespace sluice {
namespace {

size_t allowed_cores() {
  std::array<cpu_set_t, 8> cores{};  // for the largest machine that Linux runs on
  if (sched_getaffinity(0, sizeof cores, cores.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof cores, cores.data());
}

// Waking a thread can take longer than a task, so it stays awake for a while.
template <class Ready>
void wait_until(std::condition_variable& change, std::unique_lock<std::mutex>& lock, Ready ready) {
  using Clock = std::chrono::steady_clock;
  if (ready()) return;
  const auto bedtime = Clock::now() + std::chrono::microseconds(300);
  while (!ready() && Clock::now() < bedtime) {
    lock.unlock();
    do {
      std::this_thread::yield();
    } while (!lock.try_lock());
  }
  change.wait(lock, ready);
}

}  // namespace

unsigned threads_for(unsigned allowed, size_t tasks) {
  if (tasks <= 1) return 1;
  const size_t threads = allowed == kAllCores ? allowed_cores() : allowed;
  return static_cast<unsigned>(std::min<size_t>({threads, tasks, kMostThreads}));
}

Workers::Workers(unsigned threads) : window_(2 * size_t{threads} + 4) {
  if (threads <= 1) return;
  helpers_.reserve(threads - 1);
  const BlockedSignals blocked({SIGPIPE});  // a task may write to a pipe
  try {
    while (helpers_.size() + 1 < threads) helpers_.emplace_back([this] { help(); });
  } catch (const std::exception&) {
    return;  // the process may have no more threads; fewer give the same result
  }
}

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  added_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void Workers::add(Task task) {
  if (jobs_.size() >= window()) finish_oldest();
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back({std::move(task)});
  }
  added_.notify_one();
}

void Workers::help() {
  std::unique_lock lock(mutex_);
  while (true) {
    wait_until(added_, lock, [this] { return stopping_ || begun_ < jobs_.size(); });
    if (stopping_) return;
    run_next(lock);
    done_.notify_one();
  }
}

void Workers::run_next(std::unique_lock<std::mutex>& lock) {
  Job& job = jobs_[begun_++];
  lock.unlock();
  try {
    job.task();
  } catch (...) {
    job.failure = std::current_exception();
  }
  lock.lock();
  job.done = true;
}

void Workers::finish_oldest() {
  std::unique_lock lock(mutex_);
  while (!jobs_.front().done && begun_ < jobs_.size()) run_next(lock);
  wait_until(done_, lock, [this] { return jobs_.front().done; });
  const std::exception_ptr failure = jobs_.front().failure;
  jobs_.pop_front();
  --begun_;
  if (failure) std::rethrow_exception(failure);
}

void Workers::share(size_t count, size_t most_ranges,
                    const std::function<void(size_t, size_t)>& work) {
  const size_t ranges = std::min({count, most_ranges, 16 * (helpers_.size() + 1)});
  if (ranges <= 1 || helpers_.empty()) return work(0, count);
  // Tasks refer to the caller's stack, so all must end before one's failure is thrown.
  std::vector<std::exception_ptr> failures(ranges);
  std::atomic<size_t> next = 0;
  const auto take_ranges = [&] {
    for (size_t i = next++; i < ranges; i = next++) {
      try {
        work(count * i / ranges, count * (i + 1) / ranges);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  };
  for (size_t i = 0; i < std::min(ranges, helpers_.size() + 1); ++i) add(take_ranges);
  finish_all();
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void Workers::finish_all() {
  while (!jobs_.empty()) finish_oldest();
}

}  // namespace sluice
