#pragma once

#include <optional>
#include <string>
#include <string_view>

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

// A mode for the traffic that meets every condition that is set.
struct Rule {
  std::optional<Family> family;
  Mode mode;
};

}  // namespace sluice
