#pragma once

#include <algorithm>
#include <cstdint>

#include "io/group.h"

namespace sluice::io {

// Stamps writes with their order. Writes that the file's own collective calls or its atomic mode
// put in sequence are ordered exactly, by observe(). Those that only the program's messages put in
// sequence are ordered by time, on the leader's clock.
class WriteClock {
 public:
  // Collective. Corrects the offset to the leader's clock no more than it is proved wrong, so
  // ranks that share that clock keep it exactly.
  void align(Group& group);

  uint64_t next();
  void observe(uint64_t stamp) { last_ = std::max(last_, stamp); }
  [[nodiscard]] uint64_t last() const { return last_; }

 private:
  int64_t offset_ = 0;
  uint64_t last_ = 0;
};

}  // namespace sluice::io
