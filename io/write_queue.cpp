#include "io/write_queue.h"

#include <utility>

#include "config/blocked_signals.h"

namespace sluice::io {
namespace {

constexpr size_t kDirectBytes = size_t{64} << 10;  // less is not worth waking a thread

}  // namespace

WriteQueue::~WriteQueue() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  if (thread_.joinable()) thread_.join();
}

void WriteQueue::push(uint64_t position, Buffer& bytes) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.size() <= 1 || queued_bytes_ <= backlog_bytes_; });
  if (failure_) std::rethrow_exception(failure_);
  if (bytes.size() < kDirectBytes) {
    try {
      storage_.write(position, bytes);
    } catch (...) {
      failure_ = std::current_exception();
      throw;
    }
  } else {
    if (!thread_.joinable()) {
      const BlockedSignals blocked;
      thread_ = std::thread(&WriteQueue::work, this);
    }
    queued_bytes_ += bytes.size();
    jobs_.push_back({position, std::exchange(bytes, {})});
    changed_.notify_all();
    if (!used_.empty()) {
      bytes = std::move(used_.back());
      used_.pop_back();
    }
  }
  bytes.clear();
}

void WriteQueue::drain() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
}

void WriteQueue::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
    if (stopping_) return;
    Job& job = jobs_.front();
    lock.unlock();
    try {
      storage_.write(job.position, job.bytes);
      lock.lock();
    } catch (...) {
      lock.lock();
      failure_ = std::current_exception();
    }
    queued_bytes_ -= job.bytes.size();
    used_.push_back(std::move(job.bytes));
    jobs_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace sluice::io
