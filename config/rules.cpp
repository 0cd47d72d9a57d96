#include "config/rules.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <limits>

#include "config/error.h"
#include "config/numbers.h"
#include "config/text.h"

namespace sluice {
namespace {

constexpr std::string_view kGaps = " \t\r,";
constexpr std::string_view kRuleEnds = ";\n";
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
constexpr size_t kNowhere = std::string_view::npos;

[[noreturn]] void refuse_rule(const std::string& problem) {
  throw Error(Cause::bad_input, problem);
}

void skip(std::string_view& text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
}

bool at_rule_end(std::string_view text) {
  return text.empty() || kRuleEnds.find(text[0]) != kNowhere;
}

// Takes "key =" off the text, if that is how it starts.
std::optional<std::string> take_key(std::string_view& text) {
  std::string_view rest = text;
  skip(rest, kLetters);
  const std::string_view key = text.substr(0, text.size() - rest.size());
  skip(rest, " \t");
  if (key.empty() || !rest.starts_with('=')) return std::nullopt;
  text = rest.substr(1);
  return lower_case(key);
}

// A value is in quotes, or else runs to the next key or to the end of the rule.
std::string_view take_value(std::string_view& text) {
  const bool after_gap = text.starts_with(' ') || text.starts_with('\t');
  skip(text, " \t");
  if (std::string_view ahead = text; after_gap && take_key(ahead)) return {};
  const std::string_view start = text;
  if (text.starts_with('"') || text.starts_with('\'')) {
    const size_t close = text.find(text[0], 1);
    if (close == kNowhere) refuse_rule("a quote is not closed");
    text.remove_prefix(close + 1);
    return start.substr(1, close - 1);
  }
  while (!at_rule_end(text)) {
    text.remove_prefix(std::min(text.find_first_of(" \t\r,;\n"), text.size()));
    skip(text, kGaps);
    if (std::string_view ahead = text; take_key(ahead)) break;
  }
  const std::string_view value = trim(start.substr(0, start.size() - text.size()), kGaps);
  if (value.find_first_of("'\"") != kNowhere) refuse_rule("a quote must enclose a whole value");
  return value;
}

int parse_tag(std::string_view text) {
  const uint64_t tag = parse_whole_number(text);
  if (tag > std::numeric_limits<int>::max())
    refuse_rule(fmt::format("no tag is as large as {}", tag));
  return static_cast<int>(tag);
}

TagRange parse_tags(std::string_view text) {
  const size_t dash = text.find('-', 1);
  const int first = parse_tag(text.substr(0, dash));
  const int last = dash == kNowhere ? first : parse_tag(text.substr(dash + 1));
  if (last < first) refuse_rule(fmt::format("the tags {} run backwards", in_quotes(text)));
  return {first, last};
}

void set_field(Rule& rule, const std::string& key, std::string_view value) {
  if (value.empty()) refuse_rule(in_quotes(key) + " has no value");
  if (key == "call") {
    rule.family = parse_choice<Family>(value);
  } else if (key == "comm") {
    rule.communicator = parse_glob(value);
  } else if (key == "tag") {
    rule.tags = parse_tags(value);
  } else if (key == "type") {
    rule.type = parse_choice<Type>(value);
  } else if (key == "file") {
    rule.file = parse_glob(value);
  } else if (key == "mode") {
    rule.mode = parse_mode(value);
  } else {
    refuse_rule(in_quotes(key) + " is not a key; use call, comm, tag, type, file or mode");
  }
}

// A rule that could never take effect is a mistake that its author wants to hear of.
void check_can_apply(const Rule& rule) {
  if (rule.family == Family::file_read) refuse_rule("reading has no mode; use call=file_write");
  if (rule.tags && (rule.family.value_or(Family::send) != Family::send || !rule.file.empty())) {
    refuse_rule("only call=send has tags");
  }
  if (!rule.file.empty() && !is_file(rule.family.value_or(Family::file_write))) {
    refuse_rule("only call=file_write has files");
  }
  if (rule.type == Type::bytes && rule.mode.lossy()) refuse_rule("type=bytes is never lossy");
}

Rule take_rule(std::string_view& text) {
  Rule rule;
  std::vector<std::string> keys;
  for (; !at_rule_end(text); skip(text, kGaps)) {
    const std::optional<std::string> key = take_key(text);
    if (!key) refuse_rule("there is no KEY= at " + in_quotes(text));
    if (std::ranges::count(keys, *key) > 0) {
      refuse_rule(*key + " is given twice (a semicolon ends a rule)");
    }
    keys.push_back(*key);
    set_field(rule, *key, take_value(text));
  }
  if (std::ranges::count(keys, "mode") == 0) refuse_rule("it has no mode=");
  check_can_apply(rule);
  return rule;
}

std::string show_glob(const std::string& glob) {
  if (glob.find_first_of(" \t\r\n,;'\"") == kNowhere) return glob;
  return fmt::format("{1}{0}{1}", glob, glob.find('\'') == kNowhere ? '\'' : '"');
}

std::string show_rule(const Rule& rule) {
  std::string text;
  if (rule.family) text += fmt::format("call={} ", name_of(*rule.family));
  if (!rule.communicator.empty()) text += fmt::format("comm={} ", show_glob(rule.communicator));
  if (rule.tags) {
    const auto [first, last] = *rule.tags;
    text += first == last ? fmt::format("tag={} ", first) : fmt::format("tag={}-{} ", first, last);
  }
  if (rule.type) text += fmt::format("type={} ", name_of(*rule.type));
  if (!rule.file.empty()) text += fmt::format("file={} ", show_glob(rule.file));
  return text + "mode=" + to_string(rule.mode);
}

bool matches_name(const std::string& glob, std::string_view name) {
  if (glob == name) return true;
  return glob.find_first_of("*?[\\") != kNowhere &&
         fnmatch(glob.c_str(), std::string(name).c_str(), 0) == 0;
}

}  // namespace

bool Rule::applies_to(const Traffic& traffic) const {
  const bool to_file = is_file(traffic.family);
  if (family && *family != (to_file ? Family::file_write : traffic.family)) return false;
  if (type && *type != traffic.type) return false;
  if (tags && !(traffic.tag && *traffic.tag >= tags->first && *traffic.tag <= tags->last)) {
    return false;
  }
  const bool named = family || !file.empty();
  if (!named && (to_file || traffic.family == Family::bcast) && mode.lossy()) return false;
  if (!file.empty() && !(to_file && glob_matches_path(file, traffic.file))) return false;
  return communicator.empty() || matches_name(communicator, traffic.communicator);
}

std::vector<Rule> parse_rules(std::string_view text) {
  std::vector<Rule> rules;
  if (lower_case(trim(text)) == "none") return rules;
  for (skip(text, " \t\r\n;"); !text.empty(); skip(text, " \t\r\n;")) {
    if (rules.size() == kMostRules) refuse_rule(fmt::format("there are over {} rules", kMostRules));
    try {
      rules.push_back(take_rule(text));
    } catch (const Error& error) {
      throw Error(error.cause(), fmt::format("in rule {}, {}", rules.size() + 1, error.what()));
    }
  }
  return rules;
}

std::string to_string(const std::vector<Rule>& rules) {
  std::vector<std::string> shown(rules.size());
  std::ranges::transform(rules, shown.begin(), show_rule);
  return rules.empty() ? "none" : fmt::format("{}", fmt::join(shown, "; "));
}

}  // namespace sluice
