#include "hdf5/parameters.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <string>

#include "config/error.h"
#include "config/numbers.h"

namespace sluice::hdf5 {
namespace {

using Values = std::span<const unsigned>;

constexpr size_t kEntryValues = 3;
constexpr size_t kLayoutValues = 5;
constexpr unsigned kLayoutMark = 1U << 15;
constexpr unsigned kBigEndian = 1U << 8;
constexpr size_t kMostEntries = (kMostValues - 2 - kLayoutValues) / kEntryValues;

struct Limit {
  unsigned key;
  std::string_view word;
  double Mode::*value;
};

constexpr auto kLimits = std::to_array<Limit>({
    {SLUICE_H5_ABS, "abs", &Mode::abs},
    {SLUICE_H5_REL, "rel", &Mode::rel},
    {SLUICE_H5_PWREL, "pwrel", &Mode::pwrel},
    {SLUICE_H5_RATIO, "ratio", &Mode::ratio},
});

// In the order of their stored numbers.
constexpr std::array kCodecs{Codec::automatic, Codec::pack, Codec::huffman, Codec::multilevel,
                             Codec::zfp};
constexpr std::array kTypes{Type::bytes, Type::f32, Type::f64, Type::f16, Type::bf16};

template <class Choices>
unsigned number_of(const Choices& choices, typename Choices::value_type choice) {
  return static_cast<unsigned>(std::ranges::find(choices, choice) - choices.begin());
}

[[noreturn]] void refuse(const std::string& problem) {
  throw Error(Cause::bad_input, "the filter's parameters: " + problem);
}

void check_entries(size_t count) {
  if (count <= kMostEntries) return;
  refuse(fmt::format("{} limits and fill values are given, and {} fit", count, kMostEntries));
}

void append_halves(std::vector<unsigned>& values, uint64_t bits) {
  values.insert(values.end(), {static_cast<unsigned>(bits), static_cast<unsigned>(bits >> 32)});
}

uint64_t join_halves(Values halves) { return halves[0] | uint64_t{halves[1]} << 32; }

// Appends D and P. The digits are those of the shortest text that reads back as `limit`.
void append_decimal(std::vector<unsigned>& values, double limit) {
  const std::string text = fmt::format("{}", limit);
  const size_t e = text.find('e');
  std::string digits = text.substr(0, e);
  int places = e == std::string::npos ? 0 : -std::stoi(text.substr(e + 1));
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    places += static_cast<int>(digits.erase(point, 1).size() - point);
  }
  digits.erase(0, digits.find_first_not_of('0'));
  for (; digits.size() > 9; --places) digits.pop_back();
  values.insert(values.end(),
                {static_cast<unsigned>(std::stoul(digits)), static_cast<unsigned>(places)});
}

void append_fill(std::vector<unsigned>& values, const FillValues& fill) {
  if (fill.standard) return;
  if (fill.count == 0) values.insert(values.end(), {SLUICE_H5_NO_FILL, 0, 0});
  for (const double value : std::span(fill.values).first(fill.count)) {
    values.push_back(SLUICE_H5_FILL);
    append_halves(values, std::bit_cast<uint64_t>(value));
  }
}

// The three fastest dimensions are kept, and the length gives what remains.
void append_layout(std::vector<unsigned>& values, const Layout& layout) {
  std::vector<uint64_t> shape = layout.shape;
  std::erase(shape, 1);
  std::array<unsigned, 3> fastest{};
  for (unsigned& extent : fastest) {
    if (shape.size() < 2 || shape.back() > UINT16_MAX) break;
    extent = static_cast<unsigned>(shape.back());
    shape.pop_back();
  }
  const unsigned kind = number_of(kTypes, layout.type) | (layout.big_endian ? kBigEndian : 0);
  values.insert(values.end(), {kLayoutMark | kind | fastest[2] << 16, layout.chunk_bytes,
                               fastest[0] | fastest[1] << 16});
  append_halves(values, layout.fill_bits);
}

Layout read_layout(Values values) {
  const unsigned type = values[0] & UINT16_MAX & ~(kLayoutMark | kBigEndian);
  if (values.size() != kLayoutValues || type >= kTypes.size()) {
    refuse(fmt::format("{} begins neither an entry nor a dataset's layout", values[0]));
  }
  Layout layout{.type = kTypes[type],
                .big_endian = (values[0] & kBigEndian) != 0,
                .chunk_bytes = values[1],
                .fill_bits = join_halves(values.subspan(3))};
  uint64_t slowest = layout.chunk_bytes / width_of(layout.type);
  for (const unsigned extent : {values[0] >> 16, values[2] >> 16, values[2] & UINT16_MAX}) {
    if (extent == 0) continue;
    layout.shape.push_back(extent);
    slowest /= extent;
  }
  if (!layout.shape.empty()) layout.shape.insert(layout.shape.begin(), slowest);
  return layout;
}

// Entries are spelled out, so that they meet the same checks as a setting.
struct Words {
  std::vector<std::string> limits;
  std::vector<std::string> fills;

  void add(Values entry) {
    if (entry.size() < kEntryValues) refuse("the last entry has fewer than three numbers");
    const auto* limit = std::ranges::find(kLimits, entry[0], &Limit::key);
    if (limit != kLimits.end()) {
      const int64_t places = static_cast<int32_t>(entry[2]);
      limits.push_back(fmt::format("{}:{}e{}", limit->word, entry[1], -places));
    } else if (entry[0] == SLUICE_H5_FILL) {
      fills.push_back(fmt::format("{}", std::bit_cast<double>(join_halves(entry.subspan(1)))));
    } else if (entry[0] == SLUICE_H5_NO_FILL) {
      fills.emplace_back("none");
    } else {
      refuse(fmt::format("{} begins no entry; use 1 to {}", entry[0], int{SLUICE_H5_NO_FILL}));
    }
  }
};

Parameters read_values(Values values) {
  if (values.empty()) return {};
  if (values[0] != SLUICE_H5_VERSION) {
    throw Error(Cause::unsupported,
                fmt::format("the filter's parameters begin with version {}; this release knows {}",
                            values[0], int{SLUICE_H5_VERSION}));
  }
  if (values.size() == 1) return {};
  if (values[1] >= kCodecs.size()) refuse(fmt::format("{} is no codec; use 0 to 4", values[1]));
  Parameters parameters{.codec = kCodecs[values[1]]};
  Words words;
  Values rest = values.subspan(2);
  for (; !rest.empty() && (rest[0] & kLayoutMark) == 0; rest = rest.subspan(kEntryValues)) {
    words.add(rest);
  }
  check_entries(words.limits.size() + words.fills.size());
  const auto joined = [](const auto& parts) { return fmt::format("{}", fmt::join(parts, ",")); };
  if (!words.limits.empty()) parameters.mode = parse_mode(joined(words.limits));
  if (!words.fills.empty()) parameters.fill = parse_fill(joined(words.fills));
  if (!rest.empty()) parameters.layout = read_layout(rest);
  return parameters;
}

}  // namespace

std::vector<unsigned> to_values(const Parameters& parameters) {
  const DefaultArithmetic arithmetic;
  std::vector<unsigned> values{SLUICE_H5_VERSION, number_of(kCodecs, parameters.codec)};
  for (const Limit& limit : kLimits) {
    const double value = parameters.mode.*limit.value;
    if (parameters.mode.off || !(value > 0)) continue;
    if (std::isinf(value)) refuse(fmt::format("{} is infinite", limit.word));
    values.push_back(limit.key);
    append_decimal(values, value);
  }
  append_fill(values, parameters.fill);
  check_entries((values.size() - 2) / kEntryValues);
  if (parameters.layout) append_layout(values, *parameters.layout);
  return values;
}

Parameters from_values(std::span<const unsigned> values) {
  const DefaultArithmetic arithmetic;
  return read_values(values);
}

}  // namespace sluice::hdf5
