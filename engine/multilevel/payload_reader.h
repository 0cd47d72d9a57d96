#pragma once

#include "engine/bits.h"
#include "engine/header.h"

namespace sluice::multilevel {

// Takes a payload apart from the front, and throws if it is too short.
class PayloadReader {
 public:
  explicit PayloadReader(Bytes payload) : rest_(payload) {}

  Bytes take(size_t bytes) {
    if (bytes > rest_.size()) throw_damaged_frame("its parts are longer than it is");
    const Bytes taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }

  template <class T>
  T get() {
    return load<T>(take(sizeof(T)).data());
  }

  [[nodiscard]] size_t left() const { return rest_.size(); }

 private:
  Bytes rest_;
};

}  // namespace sluice::multilevel
