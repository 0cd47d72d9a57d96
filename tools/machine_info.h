// The part of `sluice info` that shows the machine.
#pragma once

#include <nlohmann/json.hpp>

namespace sluice::tools {

nlohmann::ordered_json describe_machine();
void print_machine(const nlohmann::ordered_json& machine);

}  // namespace sluice::tools
