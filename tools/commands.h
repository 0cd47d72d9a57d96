// The subcommands of `sluice`, apart from the parsing of their arguments.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/settings.h"
#include "tools/array.h"
#include "tools/result.h"

namespace sluice::tools {

struct RunOptions {
  LoadedSettings loaded;
  std::vector<std::string> command;
  bool dry_run = false;
};

// Becomes the launcher, which thus gets the signals and gives the exit status. Only a dry run
// returns.
Result run(const RunOptions& options);

void print_info(const LoadedSettings& loaded, bool json);

Result compress(const ArrayOptions& options, const std::string& in, const std::string& out);
Result decompress(const std::string& in, const std::string& out, unsigned threads,
                  DeviceKind device);
Result inspect(const std::string& path);
Result bench(const ArrayOptions& options, const std::string& in);

// Holds the file to `mode` as well as to its own promise. `fill` serves files that do not record
// their fill values.
Result verify(const std::string& original, const std::string& path, const std::optional<Mode>& mode,
              const FillValues& fill, unsigned threads);

// The numbers that ask HDF5 for the filter, as each tool takes them.
Result describe_hdf5_filter(const Mode& mode, const FillValues& fill, Codec codec);

}  // namespace sluice::tools
