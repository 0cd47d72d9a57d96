// Runs tasks on several threads, and gives them back in the order in which they came.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sluice {

// How many threads to use on so many tasks, at least 1. `allowed` is as in Settings::threads.
unsigned threads_for(unsigned allowed, size_t tasks = SIZE_MAX);

// Belongs to one thread, which counts as one of `threads`: it runs tasks while it waits. The others
// take no signals, and start and end with this object.
class Workers {
 public:
  using Task = std::function<void()>;

  explicit Workers(unsigned threads);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();  // waits for the tasks that have begun, and drops the rest

  // So many unfinished tasks keep all threads busy.
  [[nodiscard]] size_t window() const { return window_; }

  // Finishes the oldest task first if the window is full.
  void add(Task task);

  // Returns once the oldest task has run, or throws what it threw.
  void finish_oldest();
  void finish_all();

  // Cuts 0 to `count` into at most so many ranges, runs `work` on each, and finishes all tasks.
  // Threads have the floating-point environment in which this object was made.
  void share(size_t count, size_t most_ranges, const std::function<void(size_t, size_t)>& work);

 private:
  struct Job {
    Task task;
    std::exception_ptr failure{};
    bool done = false;
  };

  void help();
  void run_next(std::unique_lock<std::mutex>& lock);

  size_t window_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable done_;
  std::deque<Job> jobs_;
  size_t begun_ = 0;  // of jobs_, from the front
  bool stopping_ = false;
  std::vector<std::thread> helpers_;
};

}  // namespace sluice
