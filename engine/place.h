// Buffers that may lie on a GPU.
#pragma once

#include <optional>

#include "engine/frame.h"

namespace sluice {

// Where a buffer lies.
struct Place {
  int gpu = -1;         // the GPU that holds it, or -1 for the host
  bool pinned = false;  // host memory that a GPU can reach at the same address

  [[nodiscard]] bool on_device() const { return gpu >= 0; }
};

template <class Span>
struct Placed {
  Span bytes;
  Place place;
};
using Source = Placed<Bytes>;
using Target = Placed<MutableBytes>;

// A cudaStream_t whose work so far must be done before a call touches its buffers.
using AfterStream = std::optional<void*>;

}  // namespace sluice
