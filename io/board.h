#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/format.h"
#include "io/space.h"

namespace sluice::io {

// What is known about the start of the logical file. The larger one wins.
enum class Signature : uint8_t { unknown, other, netcdf };

inline constexpr size_t kSignatureBytes = 3;
Signature signature_of(Bytes start);

// Lets the ranks of one open file see each other's writes between commits, through the file itself.
// Each rank has a slot, which leads to a log of its extents. No commit refers to either.
class Board {
 public:
  struct News {
    uint64_t size = 0;
    Signature signature = Signature::unknown;
    std::vector<Extent> extents{};
  };

  // The slots take bytes() from `position`, and must read as zeros at first.
  Board(Storage& storage, uint64_t position, int rank, int ranks);
  [[nodiscard]] uint64_t bytes() const { return seen_.size() * sizeof(Slot); }

  // Others see all of it or none. The frames of `extents` must be stored already.
  void post(uint64_t size, Signature signature, std::span<const Extent> extents, Space& space);

  // What others have posted since the last look.
  News look();

  // All ranks know all that was posted so far, and must not be told again.
  void clear();

 private:
  struct Slot {
    uint64_t size = 0;
    Reference log{};  // the newest block: a reference to the one before it, then extents
    uint64_t period = 0;
    uint32_t signature = 0;
    uint32_t checksum = 0;

    bool operator==(const Slot&) const = default;
  };

  static uint32_t checksum_of(const Slot& slot);
  void reread_until_sound(size_t rank, Slot& slot) const;
  void read_log(Reference from, const Reference& until, std::vector<Extent>& extents) const;

  Storage& storage_;
  uint64_t position_;
  size_t rank_;
  uint64_t period_ = 1;  // counts calls of clear()
  Reference log_;
  std::vector<Slot> seen_;
};

}  // namespace sluice::io
