// The elements of a tile that keep their bits beside the streams.
#pragma once

#include "engine/frame.h"
#include "engine/pack/format.h"

namespace sluice::pack {

inline constexpr size_t kMaxEscapeBytes = 16 + 2 * kGroups + 8 * kTile;

// Clears the bits from `count` on, and returns whether any is left.
bool trim_escapes(EscapeMask& escapes, size_t count);

// Gives each escaped element the word before it, so that a run costs nothing to predict. A run at
// the start takes the word after it, or 0 if that is past `count`.
void bridge_escapes(const EscapeMask& escapes, size_t count, uint32_t* words);

// Returns the end, and adds the number of values that it had to write one by one to `listed`.
std::byte* write_escapes(const EscapeMask& escapes, const std::byte* tile, size_t width,
                         std::byte* out, size_t& listed);

// Puts the values into a whole tile. Returns false if `section` is malformed.
bool read_escapes(Bytes section, size_t width, std::byte* tile);

}  // namespace sluice::pack
