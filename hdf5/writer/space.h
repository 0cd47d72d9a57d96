// Where chunks go in the file. Every rank works this out alike, from sizes that all have shared.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace sluice::hdf5 {

// HDF5's superblock and root group lie before this, and the rest of its structures after the data.
inline constexpr uint64_t kFirstDataByte = 1024;

// The room of one rank, which it fills from the start with the chunks of all fields.
struct Region {
  uint64_t start = 0;
  uint64_t room = 0;
  uint64_t used = 0;
};

std::vector<Region> reserve_regions(std::span<const uint64_t> rooms);

struct Overflow {
  std::vector<uint64_t> addresses;
  uint64_t end = kFirstDataByte;  // of all data
};

// Puts each chunk that did not fit into the tightest room that a rank has left, or at the end.
Overflow place_overflow(std::span<const Region> regions, std::span<const uint64_t> sizes);

}  // namespace sluice::hdf5
