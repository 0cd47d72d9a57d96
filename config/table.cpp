#include "config/table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "config/error.h"
#include "config/numbers.h"
#include "config/text.h"

namespace sluice {
namespace {

constexpr size_t kLongestValue = size_t{64} << 10;

// How one kind of value is read and shown.
template <class Value>
struct Syntax {
  std::string accepts;
  Value (*parse)(std::string_view);
  std::string (*show)(const Value&);
};

bool is_word(std::string_view text, std::string_view word) { return lower_case(text) == word; }

template <class Choice>
Syntax<Choice> choices() {
  return {one_of(words_of<Choice>()), parse_choice<Choice>,
          [](const Choice& choice) { return std::string(name_of(choice)); }};
}

Syntax<Mode> modes() { return {accepted_modes(), parse_mode, to_string}; }

Syntax<FillValues> fills() { return {accepted_fills(), parse_fill, to_string}; }

Syntax<std::vector<Rule>> rules() {
  return {"rules such as call=send tag=10-19 mode=abs:1e-4, with semicolons between", parse_rules,
          to_string};
}

Syntax<std::vector<std::string>> globs() {
  return {"none, or globs with commas between",
          [](std::string_view text) {
            const auto parts = split(is_word(text, "none") ? "" : text, ',');
            std::vector<std::string> list(parts.size());
            std::ranges::transform(parts, list.begin(), parse_glob);
            return list;
          },
          [](const std::vector<std::string>& list) {
            return list.empty() ? "none" : fmt::format("{}", fmt::join(list, ","));
          }};
}

Syntax<bool> switches() {
  return {"on or off",
          [](std::string_view text) {
            const std::string word = lower_case(text);
            if (word == "on" || word == "yes" || word == "true" || word == "1") return true;
            if (word == "off" || word == "no" || word == "false" || word == "0") return false;
            throw Error(Cause::bad_input, in_quotes(text) + " is neither on nor off");
          },
          [](const bool& on) { return std::string(on ? "on" : "off"); }};
}

Syntax<uint64_t> sizes() {
  return {"a size such as 16k, 16KiB or 16384", parse_size,
          [](const uint64_t& bytes) { return format_size(bytes); }};
}

enum class Unset : uint8_t { measured, unknown };

template <Unset kUnset>
Syntax<std::optional<double>> bandwidths() {
  static constexpr const char* unset = kUnset == Unset::measured ? "measured" : "unknown";
  return {unset + std::string(", or a bandwidth such as 25gbit, 100mbit or 3GB/s"),
          [](std::string_view text) -> std::optional<double> {
            if (is_word(text, unset) || is_word(text, "auto")) return std::nullopt;
            return parse_bytes_per_second(text);
          },
          [](const std::optional<double>& rate) {
            return rate ? format_bytes_per_second(*rate) : unset;
          }};
}

Syntax<std::string> destinations() {
  return {"none, stderr or a path",
          [](std::string_view text) {
            if (is_word(text, "none") || is_word(text, "off")) return std::string();
            return std::string(is_word(text, "stderr") ? "stderr" : text);
          },
          [](const std::string& path) { return path.empty() ? "none" : path; }};
}

Syntax<std::string> paths() {
  return {"none or a path",
          [](std::string_view text) { return std::string(is_word(text, "none") ? "" : text); },
          [](const std::string& path) { return path.empty() ? "none" : path; }};
}

Syntax<unsigned> thread_counts() {
  return {
      fmt::format("auto, or 1 to {}", kMostThreads),
      [](std::string_view text) {
        if (is_word(text, "auto")) return kAllCores;
        const uint64_t count = parse_whole_number(text);
        if (count < 1 || count > kMostThreads) {
          throw Error(Cause::bad_input, in_quotes(text) + " is out of range");
        }
        return static_cast<unsigned>(count);
      },
      [](const unsigned& count) { return count == kAllCores ? "auto" : std::to_string(count); }};
}

Syntax<double> seconds() {
  return {"seconds, above 0 and up to 1e6", parse_seconds,
          [](const double& time) { return fmt::format("{}", time); }};
}

template <class Value>
SettingRow row(std::string_view name, Value Settings::*field, const Syntax<Value>& syntax,
               Scope scope, std::string_view help) {
  return {std::string(name),
          syntax.show(Settings{}.*field),
          syntax.accepts,
          std::string(help),
          scope,
          [field, parse = syntax.parse](Settings& settings, std::string_view text) {
            settings.*field = parse(text);
          },
          [field, show = syntax.show](const Settings& settings) { return show(settings.*field); }};
}

SettingRow family_row(Family family, std::string_view help) {
  return {"SLUICE_MODE_" + upper_case(name_of(family)),
          family == Family::bcast ? "SLUICE_MODE, but never lossy" : "SLUICE_MODE",
          accepted_modes(),
          std::string(help),
          Scope::job,
          [family](Settings& settings, std::string_view text) {
            settings.family_modes.at(static_cast<size_t>(family)) = parse_mode(text);
          },
          [family](const Settings& settings) { return to_string(settings.mode_of(family)); }};
}

std::vector<SettingRow> make_table() {
  const DefaultArithmetic arithmetic;
  return {
      row("SLUICE_MODE", &Settings::mode, modes(), Scope::job, "The mode for messages."),
      family_row(Family::send, "The mode for point-to-point messages."),
      family_row(Family::gather, "The mode for gathers."),
      family_row(Family::scatter, "The mode for scatters."),
      family_row(Family::bcast, "The mode for broadcasts, whose root keeps its exact values."),
      family_row(Family::allgather, "The mode for allgathers."),
      family_row(Family::alltoall, "The mode for all-to-all exchanges."),
      family_row(Family::reduce, "The mode for reductions."),
      row("SLUICE_FILES", &Settings::files, globs(), Scope::job,
          "The files to write compressed, by the name given to MPI_File_open or its last part."),
      row("SLUICE_FILE_MODE", &Settings::file_mode, modes(), Scope::job,
          "The mode for those files."),
      row("SLUICE_RULES", &Settings::rules, rules(), Scope::job,
          "Modes for part of the traffic; the first match wins."),
      row("SLUICE_FILL", &Settings::fill, fills(), Scope::job,
          "The values that mark missing data, and keep their bits."),
      row("SLUICE_VERIFY", &Settings::verify, switches(), Scope::rank,
          "Decode each frame where it is made, and report the largest real error."),
      row("SLUICE_POLICY", &Settings::policy, choices<Policy>(), Scope::job,
          "When to compress: where it is faster, always, or never but report the savings."),
      row("SLUICE_MIN_BYTES", &Settings::min_bytes, sizes(), Scope::job,
          "Smaller messages travel as they are; 0 means as low as the protocol allows."),
      row("SLUICE_LINK", &Settings::link_bytes_per_second, bandwidths<Unset::measured>(),
          Scope::job, "The bandwidth between hosts."),
      row("SLUICE_STORAGE", &Settings::storage_bytes_per_second, bandwidths<Unset::unknown>(),
          Scope::rank,
          "The storage's bandwidth for one process, by which auto picks a file's codec."),
      row("SLUICE_CODEC", &Settings::codec, choices<Codec>(), Scope::job, "The codec."),
      row("SLUICE_DEVICE", &Settings::device, choices<DeviceKind>(), Scope::rank,
          "The device that codes."),
      row("SLUICE_XCLBIN", &Settings::xclbin, paths(), Scope::rank,
          "The binary that the device fpga loads into its card."),
      row("SLUICE_FPGA_TIMEOUT", &Settings::fpga_timeout_seconds, seconds(), Scope::rank,
          "How long to wait for the card before the CPU takes over."),
      row("SLUICE_THREADS", &Settings::threads, thread_counts(), Scope::rank,
          "The threads that code a file; auto is one for each core that the process may run on."),
      row("SLUICE_TRANSPORT", &Settings::transport, choices<TransportKind>(), Scope::job,
          "What carries the payloads."),
      row("SLUICE_PROGRESS", &Settings::progress, choices<ProgressThread>(), Scope::rank,
          "With ucx or ofi, a thread that codes while the program computes; auto needs a spare "
          "core."),
      row("SLUICE_ALGORITHM", &Settings::algorithm, choices<Algorithm>(), Scope::job,
          "Forces an algorithm on the collectives that have it."),
      row("SLUICE_REPORT", &Settings::report, destinations(), Scope::job,
          "Where MPI_Finalize writes the report: a table on stderr, or JSON in a file."),
      row("SLUICE_STARTUP_TIMEOUT", &Settings::startup_timeout_seconds, seconds(), Scope::rank,
          "How long MPI_Init waits for other ranks to show that they have the library."),
  };
}

}  // namespace

void SettingRow::set(Settings& settings, std::string_view value, std::string_view label) const {
  const DefaultArithmetic arithmetic;
  try {
    if (value.size() > kLongestValue) throw Error(Cause::bad_input, "it is longer than 64 KiB");
    parse(settings, trim(value));
  } catch (const Error& error) {
    const std::string_view problem = error.what();
    const std::string advice = problem.ends_with(accepts) ? "" : "; use " + accepts;
    throw Error(error.cause(),
                fmt::format("{} is {}: {}{}", label, in_quotes(value), problem, advice));
  }
}

const std::vector<SettingRow>& setting_table() {
  static const std::vector<SettingRow> table = make_table();
  return table;
}

const SettingRow* find_setting(std::string_view name) {
  const auto found = std::ranges::find(setting_table(), name, &SettingRow::name);
  return found == setting_table().end() ? nullptr : &*found;
}

}  // namespace sluice
