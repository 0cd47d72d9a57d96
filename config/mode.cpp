#include "config/mode.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>
#include <vector>

#include "config/error.h"
#include "config/numbers.h"
#include "config/text.h"

namespace sluice {
namespace {

struct Limit {
  std::string_view word;
  std::string_view form;
  double Mode::*value;
  int least;
};

constexpr auto kLimits = std::to_array<Limit>({
    {"abs", "abs:E", &Mode::abs, 0},
    {"rel", "rel:E", &Mode::rel, 0},
    {"pwrel", "pwrel:E", &Mode::pwrel, 0},
    {"ratio", "ratio:N", &Mode::ratio, 1},
});

[[noreturn]] void refuse(const std::string& problem) { throw Error(Cause::bad_input, problem); }

const Limit& limit_named_by(std::string_view part) {
  const std::string word = lower_case(trim(part.substr(0, part.find(':'))));
  if (word == "off" || word == "lossless") refuse(word + " stands alone");
  const auto* limit = std::ranges::find(kLimits, word, &Limit::word);
  if (limit == kLimits.end()) {
    const bool numeric = word.find_first_of("0123456789") == 0;
    refuse(in_quotes(part) + " is not a mode" +
           (numeric ? " (a number follows its word, and has a decimal point, not a comma)" : ""));
  }
  if (part.find(':') == std::string_view::npos) refuse(word + " lacks its number");
  return *limit;
}

Mode read_mode(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "off") return {.off = true};
  if (word == "lossless") return {};
  Mode mode;
  std::vector<const Limit*> seen;
  for (const std::string_view part : split(text, ',')) {
    const Limit& limit = limit_named_by(part);
    if (std::ranges::count(seen, &limit) > 0) refuse(fmt::format("{} is given twice", limit.word));
    seen.push_back(&limit);
    mode.*limit.value = parse_number(part.substr(part.find(':') + 1));
    if (mode.*limit.value < limit.least) {
      refuse(fmt::format("{} must be at least {}", limit.word, limit.least));
    }
  }
  if (seen.empty()) refuse("the mode is empty");
  // A bound of zero wins over every other limit.
  const bool exact = std::ranges::any_of(seen, [&](auto* each) { return mode.*each->value == 0; });
  return exact ? Mode{} : mode;
}

FillValues read_fill(std::string_view text) {
  const std::string word = lower_case(trim(text));
  if (word == "standard" || word == "default") return {};
  FillValues fill{.standard = false};
  if (word == "none") return fill;
  std::vector<double> values;
  for (const std::string_view part : split(text, ',')) values.push_back(parse_number(part));
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  if (values.empty() || values.size() > fill.values.size()) {
    refuse(fmt::format("there are {} fill values", values.size()));
  }
  std::ranges::copy(values, fill.values.begin());
  fill.count = static_cast<int>(values.size());
  return fill;
}

}  // namespace

std::string accepted_modes() {
  std::vector<std::string_view> forms{"off", "lossless"};
  for (const Limit& limit : kLimits) forms.push_back(limit.form);
  return one_of(forms) + "; limits combine, as in ratio:8,abs:1e-4";
}

std::string accepted_fills() { return "standard, none, or up to four numbers with commas between"; }

Mode parse_mode(std::string_view text) {
  const DefaultArithmetic arithmetic;
  try {
    return read_mode(text);
  } catch (const Error& error) {
    throw Error(error.cause(), fmt::format("{}; use {}", error.what(), accepted_modes()));
  }
}

FillValues parse_fill(std::string_view text) {
  const DefaultArithmetic arithmetic;
  try {
    return read_fill(text);
  } catch (const Error& error) {
    throw Error(error.cause(), fmt::format("{}; use {}", error.what(), accepted_fills()));
  }
}

std::string to_string(const Mode& mode) {
  if (mode.off) return "off";
  const DefaultArithmetic arithmetic;
  std::vector<std::string> parts;
  for (const Limit& limit : kLimits) {
    if (mode.*limit.value > 0) parts.push_back(fmt::format("{}:{}", limit.word, mode.*limit.value));
  }
  return parts.empty() ? "lossless" : fmt::format("{}", fmt::join(parts, ","));
}

std::string to_string(const FillValues& fill) {
  if (fill.standard) return "standard";
  if (fill.count == 0) return "none";
  const DefaultArithmetic arithmetic;
  return fmt::format("{}", fmt::join(std::span(fill.values).first(fill.count), ","));
}

}  // namespace sluice
