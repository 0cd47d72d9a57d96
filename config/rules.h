#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/choices.h"
#include "config/mode.h"

namespace sluice {

// What a rule can see of one message, collective or write.
struct Traffic {
  Family family = Family::send;
  Type type = Type::bytes;
  std::string_view communicator{};  // its name
  std::optional<int> tag{};         // point to point only
  std::string_view file{};
};

struct TagRange {
  int first = 0;
  int last = 0;
};

// A mode for the traffic that meets every condition that is set.
struct Rule {
  std::optional<Family> family;
  Mode mode;
  std::optional<Type> type{};
  std::optional<TagRange> tags{};
  std::string communicator{};  // a glob; empty if not set
  std::string file{};          // likewise

  // A lossy rule passes over broadcasts and files unless it names them.
  [[nodiscard]] bool applies_to(const Traffic& traffic) const;
};

inline constexpr size_t kMostRules = 256;

constexpr bool is_file(Family family) {
  return family == Family::file_write || family == Family::file_read;
}

// Reads "call=send tag=10-19 mode=abs:1e-4; file=*.viz mode=ratio:8", or throws an Error.
std::vector<Rule> parse_rules(std::string_view text);
std::string to_string(const std::vector<Rule>& rules);

}  // namespace sluice
