// Each setting is declared once, in this table. The parser, `sluice info`, the options of
// `sluice run` and docs/settings.md all come from it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "config/settings.h"

namespace sluice {

inline constexpr std::string_view kSettingPrefix = "SLUICE_";
inline constexpr std::string_view kConfigVariable = "SLUICE_CONFIG";

enum class Scope : uint8_t { job, rank };  // job: all ranks must agree

struct SettingRow {
  std::string name;
  std::string default_value;
  std::string accepts;
  std::string help;
  Scope scope = Scope::job;
  std::function<void(Settings&, std::string_view)> parse;
  std::function<std::string(const Settings&)> show;  // parse() reads it back

  // parse(), with an Error that names the setting as `label` and says what it accepts.
  void set(Settings& settings, std::string_view value, std::string_view label) const;
};

const std::vector<SettingRow>& setting_table();

// Null if there is none.
const SettingRow* find_setting(std::string_view name);

}  // namespace sluice
