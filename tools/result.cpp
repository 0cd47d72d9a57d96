#include "tools/result.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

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

}  // namespace

void print(const Result& result, bool json) {
  if (!json) {
    for (const auto& [key, value] : result.fields) {
      fmt::print("{:<15} {}\n", key, std::visit(AsText{}, value));
    }
    return;
  }
  auto object = nlohmann::ordered_json::object();
  for (const Field& field : result.fields) {
    std::visit([&](const auto& value) { object[field.key] = value; }, field.value);
  }
  fmt::print("{}\n", object.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void warn(std::string_view message) { fmt::print(stderr, "sluice: warning: {}\n", message); }

}  // namespace sluice::tools
