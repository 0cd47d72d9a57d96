// What a dataset tells its filter, and how that is kept in HDF5's cd_values. See docs/hdf5.md.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "config/choices.h"
#include "config/mode.h"
#include "sluice_hdf5_filter.h"

namespace sluice::hdf5 {

inline constexpr int kFilterId = SLUICE_H5_FILTER;
inline constexpr size_t kMostValues = 16;                // h5py has room for no more
inline constexpr uint64_t kMostChunkBytes = UINT32_MAX;  // as in HDF5

// What the filter learns when a dataset is created.
struct Layout {
  Type type = Type::bytes;
  bool big_endian = false;
  uint32_t chunk_bytes = 0;       // 0 if an earlier filter may change the length
  std::vector<uint64_t> shape{};  // of a chunk, slowest dimension first; a hint
  uint64_t fill_bits = 0;         // of the dataset's fill value, in this machine's byte order
};

struct Parameters {
  Mode mode{};
  FillValues fill{};
  Codec codec = Codec::automatic;
  std::optional<Layout> layout{};  // without it, chunks are bytes of any length
};

// Limits are cut to nine digits. Throws an Error if there are more than three entries.
std::vector<unsigned> to_values(const Parameters& parameters);

// Throws an Error that names the number at fault.
Parameters from_values(std::span<const unsigned> values);

}  // namespace sluice::hdf5
