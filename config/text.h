// Text as people type it. Nothing here depends on the locale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice {

inline constexpr std::string_view kSpaces = " \t\r\n\f\v";

std::string_view trim(std::string_view text, std::string_view characters = kSpaces);
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

// The trimmed parts between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);

// A user's text for a message: in quotes, with control characters escaped, and cut if long.
std::string in_quotes(std::string_view text);

// "a, b or c"
std::string one_of(const std::vector<std::string_view>& words);

// The candidate that the fewest edits turn `text` into.
std::string_view nearest(std::string_view text, const std::vector<std::string_view>& candidates);

// Refuses a no-break space, which comes with pasted text and would silently match nothing.
std::string parse_glob(std::string_view text);

// Matches a shell glob against a path and against its last part.
bool glob_matches_path(const std::string& glob, std::string_view path);

}  // namespace sluice
