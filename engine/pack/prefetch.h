// Fetches the next tile's memory while the kernels work on this one.
#pragma once

#include "engine/pack/format.h"

namespace sluice::pack {

// Addresses are integers here, because they run past the end of a buffer. That cannot fault.
[[gnu::always_inline]] inline void prefetch_line(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(*-no-int-to-ptr)
}

// Spreads a stretch of memory over one pass through a tile.
struct Prefetch {
  uintptr_t first = 0;
  size_t pace = 0;  // bytes for each element; at most 4

  // One of the equal parts of the tile that follows `tile`.
  static Prefetch share(const std::byte* tile, size_t width, size_t part, size_t parts) {
    const size_t pace = width / parts;
    return {reinterpret_cast<uintptr_t>(tile) + kTile * (width + part * pace), pace};
  }

  [[gnu::always_inline]] void reach(size_t i, size_t count) const {
    for (size_t k = 0; k < count; k += kGroup) prefetch_line(first + (i + k) * pace);
  }
};

}  // namespace sluice::pack
