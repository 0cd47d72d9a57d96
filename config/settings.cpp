#include "config/settings.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "config/error.h"
#include "config/numbers.h"
#include "config/settings_file.h"
#include "config/table.h"
#include "config/text.h"

namespace sluice {
namespace {

constexpr std::string_view kFromEnvironment = "environment";

std::string label_of(const Assignment& given) {
  if (given.origin == kFromEnvironment) return given.name;
  return fmt::format("{} ({})", given.name, given.origin);
}

std::string unknown_name_warning(const Assignment& given) {
  std::vector<std::string_view> names{kConfigVariable};
  for (const SettingRow& row : setting_table()) names.emplace_back(row.name);
  std::string typed = upper_case(given.name);
  if (!typed.starts_with(kSettingPrefix.substr(0, 2))) typed.insert(0, kSettingPrefix);
  return fmt::format("{} is not a setting and has no effect; did you mean {}?", label_of(given),
                     nearest(typed, names));
}

// The value in one spelling. An empty value stands for the default.
std::string checked_value(const SettingRow& row, const Assignment& given) {
  if (trim(given.value).empty()) return "";
  Settings scratch;
  row.set(scratch, given.value, label_of(given));
  return row.show(scratch);
}

// Gathers what was given, and applies it once it knows which value of each setting wins.
class Loader {
 public:
  void add_file(const std::string& path) {
    for (const Assignment& given : read_settings_file(path)) {
      if (given.name == kConfigVariable) {
        throw Error(Cause::bad_input, label_of(given) + ": one file cannot name another");
      }
      refuse_conflict(given);
      add(given);
    }
  }

  void add(const Assignment& given) {
    if (find_setting(given.name) != nullptr) {
      winners_[given.name] = given;
    } else if (warned_.insert(given.name).second) {
      loaded_.warnings.push_back(unknown_name_warning(given));
    }
  }

  LoadedSettings finish() {
    for (const SettingRow& row : setting_table()) {
      const auto winner = winners_.find(row.name);
      if (winner == winners_.end() || trim(winner->second.value).empty()) continue;
      row.set(loaded_.settings, winner->second.value, label_of(winner->second));
      loaded_.origins[row.name] = winner->second.origin;
    }
    return std::move(loaded_);
  }

 private:
  // Nobody can tell which of two bounds was meant.
  void refuse_conflict(const Assignment& given) const {
    const auto earlier = winners_.find(given.name);
    if (earlier == winners_.end()) return;
    const SettingRow& row = *find_setting(given.name);
    if (checked_value(row, earlier->second) == checked_value(row, given)) return;
    throw Error(Cause::bad_input, fmt::format("{} already has another value, at {}; keep one",
                                              label_of(given), earlier->second.origin));
  }

  std::map<std::string, Assignment> winners_;
  std::set<std::string> warned_;
  LoadedSettings loaded_;
};

}  // namespace

Mode Settings::mode_for(const Traffic& traffic) const {
  for (const Rule& rule : rules) {
    if (rule.applies_to(traffic)) return rule.mode;
  }
  return mode_of(traffic.family);
}

Mode Settings::mode_of(Family family) const {
  if (is_file(family)) return file_mode;
  if (const auto& own = family_modes[static_cast<size_t>(family)]) return *own;
  return family == Family::bcast && mode.lossy() ? Mode{} : mode;
}

bool Settings::selects_file(std::string_view name) const {
  return std::ranges::any_of(files, [&](auto& glob) { return glob_matches_path(glob, name); });
}

Environment sluice_environment() {
  Environment variables;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (text.starts_with(kSettingPrefix) && equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return variables;
}

LoadedSettings load_settings() { return load_settings(sluice_environment()); }

LoadedSettings load_settings(const Environment& environment) {
  const DefaultArithmetic arithmetic;
  Loader loader;
  const auto config = environment.find(kConfigVariable);
  if (config != environment.end() && !trim(config->second).empty()) {
    loader.add_file(std::string(trim(config->second)));
  }
  for (const auto& [name, value] : environment) {
    if (name != kConfigVariable) loader.add({name, value, std::string(kFromEnvironment)});
  }
  return loader.finish();
}

std::vector<SettingValue> shared_settings(const Settings& settings) {
  const DefaultArithmetic arithmetic;
  std::vector<SettingValue> values;
  for (const SettingRow& row : setting_table()) {
    if (row.scope == Scope::job) values.push_back({row.name, row.show(settings)});
  }
  return values;
}

}  // namespace sluice
