#include "io/write_clock.h"

#include <chrono>

namespace sluice::io {
namespace {

constexpr int kRounds = 3;  // the first may include the time that others take to arrive

int64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void WriteClock::align(Group& group) {
  if (group.size() == 1) return;
  int64_t least = INT64_MIN;
  int64_t most = INT64_MAX;
  for (int round = 0; round < kRounds; ++round) {
    const int64_t before = now();
    group.barrier();
    int64_t leader = now();
    group.broadcast(writable_bytes_of(leader), 0);
    least = std::max(least, leader - now());
    most = std::min(most, leader - before);
  }
  if (offset_ < least || offset_ > most) offset_ = least + (most - least) / 2;
}

uint64_t WriteClock::next() {
  last_ = std::max(last_ + 1, static_cast<uint64_t>(std::max<int64_t>(0, now() + offset_)));
  return last_;
}

}  // namespace sluice::io
