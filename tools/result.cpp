#include "tools/result.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "config/text.h"

namespace sluice::tools {
namespace {

// A word that a shell would read back as it is.
std::string shell_word(const std::string& word) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
  if (!word.empty() && word.find_first_not_of(kPlain) == std::string::npos) return word;
  std::string safe = "'";
  for (const char letter : word) safe += letter == '\'' ? "'\\''" : std::string(1, letter);
  return safe + "'";
}

struct AsText {
  std::string operator()(const std::string& text) const { return text; }
  std::string operator()(uint64_t count) const { return fmt::format("{}", count); }
  std::string operator()(double number) const { return fmt::format("{:.6g}", number); }
  std::string operator()(bool yes) const { return yes ? "yes" : "no"; }
  std::string operator()(const Shape& shape) const {
    return shape.empty() ? "unknown" : fmt::format("{}", fmt::join(shape, "x"));
  }
  std::string operator()(Words words) const {
    for (std::string& word : words) word = shell_word(word);
    return fmt::format("{}", fmt::join(words, " "));
  }
};

nlohmann::ordered_json object_of(const std::vector<Field>& fields) {
  auto object = nlohmann::ordered_json::object();
  for (const Field& field : fields) {
    std::visit([&](const auto& value) { object[field.key] = value; }, field.value);
  }
  return object;
}

void print_table(const Table& table) {
  std::vector<Words> lines(1);
  for (const Field& field : table.rows.front()) lines[0].push_back(field.key);
  for (const auto& row : table.rows) {
    Words& line = lines.emplace_back();
    for (const Field& field : row) line.push_back(std::visit(AsText{}, field.value));
  }
  fmt::print("\n");
  for (const Words& line : lines)
    fmt::print("{}\n", trim(fmt::format("{:<15}", fmt::join(line, " "))));
}

}  // namespace

std::string as_json(const Result& result) {
  auto object = object_of(result.fields);
  for (const auto& row : result.table.rows) object[result.table.key].push_back(object_of(row));
  return object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void print(const Result& result, bool json) {
  if (json) return fmt::print("{}\n", as_json(result));
  for (const auto& [key, value] : result.fields) {
    fmt::print("{:<15} {}\n", key, std::visit(AsText{}, value));
  }
  if (!result.table.rows.empty()) print_table(result.table);
}

void warn(std::string_view message) { fmt::print(stderr, "sluice: warning: {}\n", message); }

}  // namespace sluice::tools
