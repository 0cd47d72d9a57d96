#pragma once

#include <algorithm>
#include <cstdint>

namespace sluice::io {

// Where one rank may put bytes without asking anyone. Past the end that all ranks know, the file is
// dealt out in segments, in turn. A rank that is alone simply appends.
class Space {
 public:
  static constexpr uint64_t kSegmentBytes = uint64_t{4} << 20;

  Space() = default;
  Space(int rank, int ranks, uint64_t end) : rank_(rank), ranks_(ranks), end_(end) {}

  // How far a piece of `bytes` can grow in the segment where take() would put it.
  [[nodiscard]] uint64_t room_for(uint64_t bytes) const {
    return bytes <= limit_ - next_ ? limit_ - next_ : kSegmentBytes;
  }

  // Where the piece that take(bytes) gives would end.
  [[nodiscard]] uint64_t end_after(uint64_t bytes) const {
    return Space(*this).take(bytes) + bytes;
  }

  // At most kSegmentBytes, unless the rank is alone.
  uint64_t take(uint64_t bytes) {
    if (ranks_ == 1) return (end_ += bytes) - bytes;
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
  // On a stripe of a parallel file system, once the gap is a small part of the file.
  [[nodiscard]] uint64_t first_segment() const {
    const uint64_t alignment = end_ < 16 * kSegmentBytes ? 4096 : uint64_t{1} << 20;
    return (end_ + alignment - 1) / alignment * alignment;
  }

  uint64_t rank_ = 0;
  uint64_t ranks_ = 1;
  uint64_t end_ = 0;
  uint64_t rounds_ = 0;  // segments claimed since the last rebase
  uint64_t next_ = 0;
  uint64_t limit_ = 0;
};

}  // namespace sluice::io
