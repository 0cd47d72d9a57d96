// The commands that are written in Python: python/sluice/cli.py.
#pragma once

#include <array>
#include <string_view>

#include "tools/result.h"

namespace sluice::tools {

struct PythonCommand {
  std::string_view name;
  std::string_view help;
};

inline constexpr auto kPythonCommands = std::to_array<PythonCommand>({
    {"pack", "Pack a folder of files into archives."},
    {"unpack", "Give back a packed folder."},
    {"transfer", "Pack, move and unpack a folder between sites."},
});

// Replaces this process. `arguments` are those after `sluice`.
[[noreturn]] void hand_to_python(const Words& arguments);

}  // namespace sluice::tools
