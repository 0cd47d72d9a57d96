#include <fmt/format.h>
#include <fmt/ranges.h>

#include "hdf5/parameters.h"
#include "tools/commands.h"

namespace sluice::tools {

Result describe_hdf5_filter(const Mode& mode, const FillValues& fill, Codec codec) {
  const auto values = as_usage([&] { return hdf5::to_values({mode, fill, codec}); });
  const int id = hdf5::kFilterId;
  const std::string list = fmt::format("{}", fmt::join(values, ","));
  return {{{"mode", to_string(hdf5::from_values(values).mode)},
           {"filter", static_cast<uint64_t>(id)},
           {"values", list},
           {"h5repack", fmt::format("-f UD={},0,{},{}", id, values.size(), list)},
           {"nccopy", fmt::format("-F '*,{},{}'", id, list)},
           {"h5py", fmt::format("compression={}, compression_opts=({})", id, list)}}};
}

}  // namespace sluice::tools
