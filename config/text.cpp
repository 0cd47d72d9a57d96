#include "config/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "config/error.h"

namespace sluice {
namespace {

constexpr size_t kLongestShown = 200;

std::string shift_letters(std::string_view text, char from, char to) {
  std::string shifted(text);
  for (char& letter : shifted) {
    if (letter >= from && letter < from + 26) letter = static_cast<char>(letter - from + to);
  }
  return shifted;
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string_view trim(std::string_view text, std::string_view characters) {
  const size_t first = text.find_first_not_of(characters);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(characters) - first + 1);
}

std::string lower_case(std::string_view text) { return shift_letters(text, 'A', 'a'); }
std::string upper_case(std::string_view text) { return shift_letters(text, 'a', 'A'); }

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    const std::string_view part = trim(text.substr(start, end - start));
    if (!part.empty()) parts.push_back(part);
    start = end + 1;
  }
  return parts;
}

std::string in_quotes(std::string_view text) {
  return fmt::format("{:?}{}", text.substr(0, kLongestShown),
                     text.size() > kLongestShown ? "..." : "");
}

std::string one_of(const std::vector<std::string_view>& words) {
  if (words.size() < 2) return fmt::format("{}", fmt::join(words, ""));
  return fmt::format("{} or {}", fmt::join(std::span(words).first(words.size() - 1), ", "),
                     words.back());
}

std::string_view nearest(std::string_view text, const std::vector<std::string_view>& candidates) {
  return std::ranges::min(candidates, {}, [&](std::string_view candidate) {
    return edit_distance(text.substr(0, kLongestShown), candidate);
  });
}

std::string parse_glob(std::string_view text) {
  if (text.find("\xC2\xA0") == std::string_view::npos) return std::string(text);
  throw Error(Cause::bad_input, in_quotes(text) + " holds a no-break space (* matches one)");
}

bool glob_matches_path(const std::string& glob, std::string_view path) {
  const std::string whole(path);
  const char* last_part = whole.c_str() + (whole.rfind('/') + 1);
  return fnmatch(glob.c_str(), whole.c_str(), 0) == 0 || fnmatch(glob.c_str(), last_part, 0) == 0;
}

}  // namespace sluice
