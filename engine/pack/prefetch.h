// Fetches the memory of tiles to come while the kernels work on this one.
#pragma once

#include <algorithm>

#include "engine/pack/format.h"

namespace sluice::pack {

// Addresses are integers here, because they run past the end of a buffer. That cannot fault.
[[gnu::always_inline]] inline void prefetch_line(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(*-no-int-to-ptr)
}

// A prefetch whose page is not yet in the TLB holds up those behind it, most of all in a virtual
// machine. So each page of the tiles to come is first asked for once, well before.
inline void translate_ahead(const std::byte* tile, size_t width) {
  constexpr size_t kPage = 4096;
  for (size_t at = 0; at < kTile * width; at += kPage) {
    prefetch_line(reinterpret_cast<uintptr_t>(tile) + 8 * kPage + at);
  }
}

// A stretch of memory, to be spread over one pass through a tile. A core keeps only so many loads
// in flight, so it reaches the memory's speed only if every pass takes its share.
struct Prefetch {
  uintptr_t first = 0;
  size_t pace = 0;  // bytes for each group of elements; a pass skips lines if it is above 64

  static Prefetch after(const std::byte* place, size_t distance, size_t bytes) {
    return {reinterpret_cast<uintptr_t>(place) + distance, bytes / kGroups};
  }

  // The tile after the next, so that even the last share has a whole tile's time to arrive.
  static Prefetch coming_tile(const std::byte* tile, size_t width) {
    return after(tile, 2 * kTile * width, kTile * width);
  }

  // Shares `from` to `to`, of so many.
  [[nodiscard]] Prefetch part(size_t from, size_t to, size_t shares) const {
    return {first + kGroups * (pace * from / shares), pace * (to - from) / shares};
  }

  [[nodiscard]] Prefetch of_stream(size_t stream, size_t streams) const {
    return streams == 1 ? *this : part(stream, stream + 1, 2);
  }

  // Goes with the work on the next `count` elements. Where the pace is known to be low, one
  // request does for several groups.
  template <size_t kGroupsEach = 1>
  [[gnu::always_inline]] void advance(size_t count) {
    for (size_t k = 0; k < count; k += kGroupsEach * kGroup) {
      prefetch_line(first);
      first += std::min(kGroupsEach, count / kGroup) * pace;
    }
  }

  // The same, but it skips no line at a pace of up to 128.
  [[gnu::always_inline]] void advance_closely(size_t count) {
    for (size_t k = 0; k < count; k += kGroup) {
      prefetch_line(first);
      prefetch_line(first + pace / 2);
      first += pace;
    }
  }
};

// Mapping a tile takes the first of so many shares, and its streams the others.
inline constexpr size_t kEncoderShares = 4;

}  // namespace sluice::pack
