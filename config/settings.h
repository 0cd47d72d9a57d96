#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/choices.h"
#include "config/mode.h"
#include "config/rules.h"

namespace sluice {

inline constexpr unsigned kAllCores = 0;  // as many threads as the process has cores to run on
inline constexpr unsigned kMostThreads = 1024;

struct Settings {
  Mode mode;
  std::array<std::optional<Mode>, kFamilies> family_modes;  // SLUICE_MODE_SEND and so on
  std::vector<std::string> files;
  Mode file_mode;
  std::vector<Rule> rules;
  FillValues fill;
  bool verify = false;
  Policy policy = Policy::automatic;
  uint64_t min_bytes = 16384;
  std::optional<double> link_bytes_per_second;
  std::optional<double> storage_bytes_per_second;
  Codec codec = Codec::automatic;
  DeviceKind device = DeviceKind::automatic;
  std::string xclbin;
  double fpga_timeout_seconds = 2;
  unsigned threads = 1;
  TransportKind transport = TransportKind::mpi;
  ProgressThread progress = ProgressThread::automatic;
  Algorithm algorithm = Algorithm::automatic;
  std::string report;
  double startup_timeout_seconds = 20;

  // The first matching rule, else the family's own setting, else the general one. A broadcast is
  // lossy only through a rule that names its family, or through SLUICE_MODE_BCAST.
  [[nodiscard]] Mode mode_for(const Traffic& traffic) const;

  // The mode of a family where no rule applies.
  [[nodiscard]] Mode mode_of(Family family) const;

  // Whether SLUICE_FILES selects the name given to MPI_File_open.
  [[nodiscard]] bool selects_file(std::string_view name) const;
};

struct LoadedSettings {
  Settings settings;
  std::vector<std::string> warnings;  // one for each unknown name
  // For each setting that was given, where: "environment" or "FILE:LINE".
  std::map<std::string, std::string, std::less<>> origins{};
};

// Reads SLUICE_CONFIG's file, then the environment. A bad value throws an Error that names the
// setting and what it accepts.
LoadedSettings load_settings();

// The same, with these variables in place of the process's environment.
using Environment = std::map<std::string, std::string, std::less<>>;
LoadedSettings load_settings(const Environment& environment);

// The variables of this process whose names start with SLUICE_.
Environment sluice_environment();

struct SettingValue {
  std::string name;
  std::string value;  // in one spelling, however it was typed
};

// The settings that all ranks of a job must agree on, in a fixed order.
std::vector<SettingValue> shared_settings(const Settings& settings);

}  // namespace sluice
