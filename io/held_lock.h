#pragma once

#include <cstdint>

#include "config/error.h"
#include "io/storage.h"

namespace sluice::io {

// Waits for one of a storage's locks, and holds it while it lives.
class HeldLock {
 public:
  HeldLock(Storage& storage, uint32_t number) : storage_(storage), number_(number) {
    if (storage.lock(number, true) != Storage::Lock::taken) {
      throw Error(Cause::io, "cannot lock " + storage.name());
    }
  }
  HeldLock(const HeldLock&) = delete;
  HeldLock& operator=(const HeldLock&) = delete;
  ~HeldLock() { storage_.unlock(number_); }

 private:
  Storage& storage_;
  uint32_t number_;
};

}  // namespace sluice::io
