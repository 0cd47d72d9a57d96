#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "io/shared_counter.h"

namespace sluice::io {

// Where one rank may put bytes without asking anyone. Ranks that share a counter append by it,
// and leave no gaps. Otherwise the file is dealt out in segments, in turn, past the end that all
// ranks know.
class Space {
 public:
  static constexpr uint64_t kSegmentBytes = uint64_t{4} << 20;

  Space(int rank, int ranks, uint64_t end, SharedCounter appended)
      : rank_(rank),
        ranks_(ranks),
        end_(end),
        appended_(ranks == 1 ? std::make_shared<std::atomic<uint64_t>>() : std::move(appended)) {}

  [[nodiscard]] bool appends() const { return appended_ != nullptr; }

  // How far a piece of `bytes` can grow in the segment where take() would put it.
  [[nodiscard]] uint64_t room_for(uint64_t bytes) const {
    return bytes <= limit_ - next_ ? limit_ - next_ : kSegmentBytes;
  }

  // Whether the piece that take(bytes) gives would fill a gap before `end`.
  [[nodiscard]] bool fits_before(uint64_t end, uint64_t bytes) const {
    return !appends() && Space(*this).take(bytes) + bytes <= end;
  }

  // At most kSegmentBytes, unless the rank appends.
  uint64_t take(uint64_t bytes) {
    if (appends()) return append(bytes);
    if (bytes > limit_ - next_) {
      next_ = first_segment() + (rounds_++ * ranks_ + rank_) * kSegmentBytes;
      limit_ = next_ + kSegmentBytes;
    }
    return (next_ += bytes) - bytes;
  }

  // Past all that this rank knows to be in use, and past all that it may still come to use.
  [[nodiscard]] uint64_t used_end() const { return std::max(end_, next_); }
  [[nodiscard]] uint64_t claimed_end() const { return std::max(end_, limit_); }

  // All ranks have agreed on a new end, past everyone's claims.
  void rebase(uint64_t end) {
    end_ = end;
    rounds_ = 0;
  }

 private:
  // The counter lags behind an end that the ranks have agreed on.
  uint64_t append(uint64_t bytes) {
    uint64_t seen = appended_->load();
    while (!appended_->compare_exchange_weak(seen, std::max(seen, end_) + bytes)) continue;
    end_ = std::max(seen, end_) + bytes;
    return end_ - bytes;
  }

  // On a stripe of a parallel file system, once the gap is a small part of the file.
  [[nodiscard]] uint64_t first_segment() const {
    const uint64_t alignment = end_ < 16 * kSegmentBytes ? 4096 : uint64_t{1} << 20;
    return (end_ + alignment - 1) / alignment * alignment;
  }

  uint64_t rank_;
  uint64_t ranks_;
  uint64_t end_;
  SharedCounter appended_;  // the end of the last piece that any rank has appended
  uint64_t rounds_ = 0;     // segments claimed since the last rebase
  uint64_t next_ = 0;
  uint64_t limit_ = 0;
};

}  // namespace sluice::io
