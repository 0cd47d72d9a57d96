#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "config/error.h"
#include "config/table.h"
#include "tools/commands.h"
#include "tools/launcher.h"

namespace sluice::tools {
namespace {

// Ranks get the values of all that was set, and need not see the file of settings.
Environment settings_for_ranks(const LoadedSettings& loaded) {
  Environment settings;
  for (const SettingRow& row : setting_table()) {
    if (loaded.origins.contains(row.name)) settings[row.name] = row.show(loaded.settings);
  }
  return settings;
}

[[noreturn]] void become(Launch launch) {
  // Each rank would repeat the warnings about unknown names, and look for the file.
  for (const auto& entry : sluice_environment()) unsetenv(entry.first.c_str());
  for (const auto& [name, value] : launch.variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(launch.command.size() + 1);
  for (std::string& word : launch.command) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  throw Error(Cause::io, fmt::format("cannot run {}: {}", arguments[0], std::strerror(errno)));
}

}  // namespace

Result run(const RunOptions& options) {
  const Environment settings = settings_for_ranks(options.loaded);
  const std::filesystem::path library = library_path();
  if (!std::filesystem::exists(library)) {
    throw Error(Cause::io, fmt::format("{} is missing; build or install it with this command",
                                       library.string()));
  }
  const Launch launch = plan_launch(options.command, library, settings);
  if (!options.dry_run) become(launch);
  Words assignments;
  for (const auto& [name, value] : launch.variables) assignments.push_back(name + "=" + value);
  return {{{"environment", assignments}, {"command", launch.command}}};
}

}  // namespace sluice::tools
