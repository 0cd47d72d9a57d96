#include "pmpi/startup/agreement.h"

#include <fmt/format.h>

#include <array>

#include "config/error.h"
#include "engine/fpga/device.h"
#include "engine/zfp/library.h"
#include "pmpi/job.h"

namespace sluice::pmpi {
namespace {

// How this rank differs from rank 0; empty if it does not.
std::string first_difference(const Settings& settings, MPI_Comm comm) {
  const std::vector<SettingValue> mine = shared_settings(settings);
  std::string values;  // each ends in a zero
  for (const SettingValue& setting : mine) values += setting.value + '\0';
  int length = static_cast<int>(values.size());
  PMPI_Bcast(&length, 1, MPI_INT, 0, comm);
  values.resize(length);
  PMPI_Bcast(values.data(), length, MPI_CHAR, 0, comm);

  size_t at = 0;
  for (const SettingValue& setting : mine) {
    const std::string_view theirs = values.c_str() + std::min(at, values.size());
    if (theirs != setting.value) {
      return fmt::format("{} is \"{}\" here but \"{}\" on rank 0. Every rank needs the same value",
                         setting.name, setting.value, theirs);
    }
    at += theirs.size() + 1;
  }
  return {};
}

}  // namespace

RankSettings read_rank_settings() {
  try {
    LoadedSettings loaded = load_settings();
    FpgaDevice::configure(loaded.settings);
    find_device(loaded.settings.device);
    if (loaded.settings.codec == Codec::zfp) zfp::require_library();
    return {std::move(loaded), {}};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

bool settings_agree(const RankSettings& mine, MPI_Comm comm) {
  const std::string difference = first_difference(mine.loaded.settings, comm);
  const auto me_unless = [](bool silent) { return silent ? job.size : job.rank; };
  std::array<int, 3> speakers = {me_unless(mine.loaded.warnings.empty()),
                                 me_unless(mine.error.empty()), me_unless(difference.empty())};
  PMPI_Allreduce(MPI_IN_PLACE, speakers.data(), speakers.size(), MPI_INT, MPI_MIN, comm);
  const auto [warns, failed, differs] = speakers;

  if (warns == job.rank) {
    for (const std::string& warning : mine.loaded.warnings) warn(warning);
  }
  if (failed == job.rank) warn(mine.error);
  if (failed == job.size && differs == job.rank) warn(difference);
  return failed == job.size && differs == job.size;
}

}  // namespace sluice::pmpi
