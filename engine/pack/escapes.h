// The elements of a tile that keep their bits beside the streams.
#pragma once

#include "engine/frame.h"
#include "engine/pack/kernels.h"

namespace sluice::pack {

inline constexpr size_t kMaxEscapeBytes = 16 + 2 * kGroups + 8 * kTile;

// Clears the bits from `count` on, and returns whether any is left.
bool trim_escapes(EscapeMask& escapes, size_t count);

// The first element that escapes, of which there must be one; and the first that does not.
size_t first_escaped(const EscapeMask& escapes);
size_t first_kept(const EscapeMask& escapes);

// Returns the end, and adds the number of values that it had to write one by one to `listed`.
std::byte* write_escapes(const EscapeMask& escapes, Escapes kind, const std::byte* tile,
                         size_t width, std::byte* out, size_t& listed);

// Puts the values into a whole tile. Returns false if `section` is malformed.
bool read_escapes(Bytes section, size_t width, std::byte* tile);

}  // namespace sluice::pack
