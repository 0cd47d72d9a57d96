// How each launcher is made to give variables to every rank on every host.
#pragma once

#include <filesystem>

#include "config/settings.h"
#include "tools/result.h"

namespace sluice::tools {

// Beside this program, in a build or an installation. It may not exist.
std::filesystem::path library_path();

struct Launch {
  Words command;
  Environment variables;  // to set for the launcher itself
};

// Makes `command` preload `library` and pass on `settings`.
Launch plan_launch(const Words& command, const std::filesystem::path& library,
                   const Environment& settings);

}  // namespace sluice::tools
