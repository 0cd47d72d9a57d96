#pragma once

#include <cstddef>
#include <memory>

namespace sluice::multilevel {

// Uninitialised memory for one block, handed out in parts. Fresh pages cost as much as the coding,
// so large ones are asked for, and the process keeps one workspace of up to 96 MiB for the next.
// Linux takes back all but 32 MiB of that when memory is short.
class Workspace {
 public:
  // For at most four parts.
  explicit Workspace(size_t bytes);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  template <class T>
  T* take(size_t count) {
    return static_cast<T*>(take_bytes(count * sizeof(T)));
  }

 private:
  struct Memory;
  void* take_bytes(size_t bytes);

  std::unique_ptr<Memory> memory_;
  size_t taken_ = 0;
};

}  // namespace sluice::multilevel
