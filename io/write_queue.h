#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "io/format.h"

namespace sluice::io {

// Stores buffers on a thread of its own, so that the caller can code the next ones. Once a write
// has failed, every later call throws its error.
class WriteQueue {
 public:
  explicit WriteQueue(Storage& storage, size_t backlog_bytes = 0)
      : storage_(storage), backlog_bytes_(backlog_bytes) {}
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  ~WriteQueue();

  // Takes the content of `bytes`, and leaves it empty. First waits until the earlier buffers
  // are down to one, or to `backlog_bytes`.
  void push(uint64_t position, Buffer& bytes);

  void drain();

 private:
  struct Job {
    uint64_t position;
    Buffer bytes;
  };

  void work();

  Storage& storage_;
  size_t backlog_bytes_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Job> jobs_;      // the first is being written
  std::vector<Buffer> used_;  // their pages are already mapped
  size_t queued_bytes_ = 0;
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace sluice::io
