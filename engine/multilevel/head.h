// The start of a payload: all that is needed before a segment can be decoded.
#pragma once

#include <vector>

#include "config/choices.h"
#include "engine/multilevel/model.h"

namespace sluice::multilevel {

// After it come a u32 for each segment, its number of words; the segments; a u32 for each patch,
// its position; the patches' values; and the bytes after the last whole value.
struct Head {
  Plan plan;
  uint32_t lane_length = 0;
  uint32_t patches = 0;
  Model model{};

  [[nodiscard]] std::vector<std::byte> bytes(Type type) const;

  // Throws unless it describes a block of so many values. Its lattice then has under twice as many.
  static Head read(Type type, uint32_t count, PayloadReader& reader);
};

}  // namespace sluice::multilevel
