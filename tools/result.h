// What a subcommand tells its user.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/error.h"

namespace sluice::tools {

// A wrong call, as opposed to a failure: the exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Runs a parser of what the user typed, whose bad input is a wrong call.
template <class Parse>
auto as_usage(Parse parse, const std::string& prefix = "") {
  try {
    return parse();
  } catch (const Error& error) {
    if (error.cause() == Cause::bad_input) throw UsageError(prefix + error.what());
    throw Error(error.cause(), prefix + error.what());
  }
}

using Shape = std::vector<uint64_t>;
using Words = std::vector<std::string>;

struct Field {
  std::string key;
  std::variant<std::string, uint64_t, double, bool, Shape, Words> value;
};

// Rows with the same keys.
struct Table {
  std::string key{};
  std::vector<std::vector<Field>> rows{};
};

struct Result {
  std::vector<Field> fields;
  std::string failure{};  // if set, the command fails after it has shown the fields
  Table table{};
};

// As a table or as one JSON object, in which a number that is not finite is null.
void print(const Result& result, bool json);

std::string as_json(const Result& result);

void warn(std::string_view message);

inline double ratio_of(uint64_t raw_bytes, uint64_t stored_bytes) {
  return static_cast<double>(raw_bytes) / static_cast<double>(stored_bytes);
}

}  // namespace sluice::tools
