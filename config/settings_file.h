// The file that SLUICE_CONFIG names: NAME=VALUE lines, which a shell could also source.
#pragma once

#include <string>
#include <vector>

namespace sluice {

struct Assignment {
  std::string name;  // in upper case
  std::string value;
  std::string origin;  // FILE:LINE
};

// Throws an Error that gives the line of the first fault.
std::vector<Assignment> read_settings_file(const std::string& path);

}  // namespace sluice
