#pragma once

#include <array>
#include <atomic>
#include <memory>

namespace sluice {

// Keeps up to `kMost` objects of one kind for the process, since mapping fresh pages can take
// longer than coding does. It takes no lock and is never emptied, so it works after a fork and
// during exit.
template <class T, size_t kMost>
class Spares {
 public:
  // Null if there is none.
  static std::unique_ptr<T> take() {
    for (size_t i = 0; i < kMost; ++i) {
      if (slot(i) == nullptr) continue;
      if (T* spare = slot(i).exchange(nullptr)) return std::unique_ptr<T>(spare);
    }
    return nullptr;
  }

  static void keep(std::unique_ptr<T> spare) {
    for (size_t i = 0; i < kMost && spare; ++i) spare.reset(slot(i).exchange(spare.release()));
  }

 private:
  // Threads start at different slots, so that each tends to find what its cache holds.
  static std::atomic<T*>& slot(size_t index) {
    static std::array<std::atomic<T*>, kMost> slots;
    static std::atomic<size_t> threads;
    thread_local const size_t first = threads++;
    return slots[(first + index) % kMost];
  }
};

}  // namespace sluice
