#include "config/settings_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "config/error.h"
#include "config/text.h"

namespace sluice {
namespace {

constexpr size_t kLargestFile = size_t{256} << 10;
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

std::string read_text(const std::string& path) {
  const auto refusal = [&](Cause cause, std::string_view problem) {
    return Error(cause, fmt::format("SLUICE_CONFIG is {}: {}", in_quotes(path), problem));
  };
  std::ifstream file(path, std::ios::binary);
  std::string text(kLargestFile + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) {
    throw refusal(Cause::io, "cannot read it: " + std::generic_category().message(errno));
  }
  text.resize(file.gcount());
  if (text.size() > kLargestFile) throw refusal(Cause::bad_input, "it is larger than 256 KiB");
  if (text.find('\0') != std::string::npos)
    throw refusal(Cause::bad_input, "it is not text in UTF-8");
  return text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text;
}

// As in a shell, # starts a comment only at the start of a word, so that paths may hold one.
std::string_view without_comment(std::string_view line) {
  for (size_t at = line.find('#'); at != std::string::npos; at = line.find('#', at + 1)) {
    if (at == 0 || kSpaces.find(line[at - 1]) != std::string::npos) return trim(line.substr(0, at));
  }
  return trim(line);
}

class Reader {
 public:
  Reader(std::string_view path, std::string_view text) : path_(path), rest_(text) {}

  std::vector<Assignment> assignments() {
    std::vector<Assignment> all;
    while (!rest_.empty()) {
      const std::string_view line = next_line();
      origin_ = fmt::format("{}:{}", path_, line_number_);
      const std::string_view statement = without_comment(line);
      if (statement.empty()) continue;
      if (statement.find('=') == std::string::npos)
        refuse(in_quotes(statement) + " is not NAME=VALUE");
      const size_t equals = line.find('=');
      all.push_back({name(line.substr(0, equals)), value(line.substr(equals + 1)), origin_});
    }
    return all;
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw Error(Cause::bad_input, fmt::format("SLUICE_CONFIG ({}): {}", origin_, problem));
  }

  std::string_view next_line() {
    const std::string_view line = rest_.substr(0, rest_.find_first_of("\r\n"));
    rest_.remove_prefix(line.size());
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    ++line_number_;
    return line;
  }

  [[nodiscard]] std::string name(std::string_view text) const {
    std::string upper = upper_case(trim(text));
    if (upper.starts_with("EXPORT ") || upper.starts_with("EXPORT\t")) {
      upper = std::string(trim(std::string_view(upper).substr(upper.find_first_of(kSpaces))));
    }
    if (upper.empty() || upper.find_first_of(kSpaces) != std::string::npos) {
      refuse(in_quotes(text) + " is not the name of a setting");
    }
    return upper;
  }

  // A value in quotes may go on over several lines, of which whole lines may be comments.
  std::string value(std::string_view text) {
    std::string_view line = text.substr(std::min(text.find_first_not_of(kSpaces), text.size()));
    if (!line.starts_with('"') && !line.starts_with('\'')) {
      return std::string(text.starts_with('#') ? trim(text) : without_comment(text));
    }
    const char quote = line[0];
    line.remove_prefix(1);
    std::string inside;
    while (line.find(quote) == std::string::npos) {
      if (rest_.empty()) refuse("a quote is not closed");
      inside.append(without_comment(line)).push_back('\n');
      line = next_line();
      if (trim(line).starts_with('#')) line = {};
    }
    const size_t close = line.find(quote);
    const std::string_view after = without_comment(line.substr(close + 1));
    if (!after.empty()) refuse(in_quotes(after) + " follows the closing quote");
    return inside.append(line.substr(0, close));
  }

  std::string_view path_;
  std::string_view rest_;
  std::string origin_;
  int line_number_ = 0;
};

}  // namespace

std::vector<Assignment> read_settings_file(const std::string& path) {
  const std::string text = read_text(path);
  return Reader(path, text).assignments();
}

}  // namespace sluice
