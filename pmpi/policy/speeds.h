// What is known of the speed of each kind of coding on this core.
#pragma once

#include <algorithm>
#include <array>

#include "engine/pipeline.h"

namespace sluice::pmpi::policy {

// Planning takes about half the time of a message of the first length, and little of the last. Each
// stands for the messages from there to the next.
inline constexpr std::array<uint64_t, 4> kTimedLengths{kChunkBytes / 4, kChunkBytes / 2,
                                                       kChunkBytes, 4 * kChunkBytes};
inline constexpr uint64_t kLongMessageBytes = kTimedLengths.back();

constexpr size_t length_class(uint64_t message_bytes) {
  return std::count_if(kTimedLengths.begin() + 1, kTimedLengths.end(),
                       [&](uint64_t length) { return length <= message_bytes; });
}

class Speed {
 public:
  // 0 until it has been timed.
  [[nodiscard]] double seconds_per_byte() const { return seconds_per_byte_; }

  // Plain messages teach nothing, so one slow timing would else rule coding out for good. Timing
  // again takes at most a thousandth of the job's time.
  [[nodiscard]] bool is_stale(double now) const {
    return now - noted_at_ > 1 + 1000 * seconds_per_byte_ * kLongMessageBytes;
  }

  void set(double timed, double now) {
    seconds_per_byte_ = timed;
    noted_at_ = now;
  }

  // A slow round may only mean that the process lost its core.
  void keep_the_better(double timed, double now) {
    set(seconds_per_byte_ == 0 ? timed : std::min(seconds_per_byte_, timed), now);
  }

  // From a real message, where a slow one counts for little.
  void follow(double seen, double now) {
    const double known = seconds_per_byte_;
    set(known + (std::clamp(seen, known / 2, known * 1.5) - known) / 8, now);
  }

 private:
  double seconds_per_byte_ = 0;
  double noted_at_ = 0;
};

class Speeds {
 public:
  Speed& of(const Coding& coding, Codec codec, uint64_t message_bytes) {
    const Mode& mode = coding.mode;
    const size_t kind = mode.ratio > 0 ? 3 : mode.pwrel > 0 ? 2 : mode.lossy() ? 1 : 0;
    const size_t row = static_cast<size_t>(std::max(codec, Codec::pack)) - 1;
    auto& of_type = table_.at(length_class(message_bytes)).at(static_cast<size_t>(coding.type));
    return of_type.at(4 * row + kind);
  }

 private:
  std::array<std::array<std::array<Speed, 16>, kTypeCount>, kTimedLengths.size()> table_{};
};

}  // namespace sluice::pmpi::policy
