// The values that travel beside zfp's stream, as lists of runs of equal bits.
#pragma once

#include <vector>

#include "engine/frame.h"

namespace sluice::zfp {

// The list of the block's values at `positions`, which ascend. Empty for none.
std::vector<std::byte> carried_list(std::span<const uint32_t> positions, Bytes block, size_t width);

// The most that a list grows by with one more value.
constexpr size_t most_carried_bytes(size_t width) { return width + 6; }

// Writes the values of lists that follow each other. Throws an Error if they are damaged.
void restore_carried(Bytes lists, size_t width, MutableBytes block);

}  // namespace sluice::zfp
