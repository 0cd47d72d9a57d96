// Passes over the elements of a chunk, which are 2, 4 or 8 bytes wide.
#pragma once

#include "engine/range.h"

namespace sluice::hdf5 {

void swap_bytes(MutableBytes values, size_t width);
bool contains(Bytes values, size_t width, uint64_t bits);
void replace(MutableBytes values, size_t width, uint64_t from, uint64_t to);

// The NaN that takes the place of a dataset's fill value. Arithmetic does not produce it.
constexpr uint64_t stand_in(size_t width) {
  return width == 2 ? 0x7fe5 : width == 4 ? 0x7fe51ce5 : 0x7ffe51ce51ce51ce;
}

// Whether a lossy mode may change the value with these bits.
bool may_move(uint64_t bits, Type type, const FillValues& fill);

// Leaves out +0 as well as fill values: HDF5 pads with it where it writes no fill value.
Range range_without_padding(Bytes values, Type type, const FillValues& fill);

}  // namespace sluice::hdf5
