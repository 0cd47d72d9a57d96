#include "config/numbers.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "config/error.h"
#include "config/text.h"

namespace sluice {
namespace {

constexpr std::string_view kPrefixes = "kmgt";
constexpr double kLargestSize = 0x1p53;
constexpr double kLongestSeconds = 1e6;

[[noreturn]] void refuse(std::string_view text, std::string_view problem) {
  throw Error(Cause::bad_input, fmt::format("{} {}", in_quotes(text), problem));
}

struct Quantity {
  double number = 0;
  std::string_view unit;
};

Quantity read_quantity(std::string_view text) {
  text = trim(text);
  const size_t unit_start = text.find_last_of("0123456789.") + 1;
  if (unit_start == 0) refuse(text, "is not a number");
  const double number = parse_number(text.substr(0, unit_start));
  if (number < 0) refuse(text, "is negative");
  return {number, trim(text.substr(unit_start))};
}

// Takes k, m, g or t off the unit, and multiplies the number by that power of `base`.
std::string apply_prefix(Quantity& quantity, double base) {
  std::string unit = lower_case(quantity.unit);
  const size_t prefix = unit.empty() ? std::string_view::npos : kPrefixes.find(unit[0]);
  if (prefix == std::string_view::npos) return unit;
  quantity.number *= std::pow(base, prefix + 1);
  return unit.substr(1);
}

}  // namespace

double parse_number(std::string_view text) {
  const DefaultArithmetic arithmetic;
  std::string digits = lower_case(trim(text));
  std::ranges::replace(digits, 'd', 'e');
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.erase(0, 1);
  double number = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error == std::errc::invalid_argument || stop != end) refuse(text, "is not a number");
  if (error != std::errc{} || (number != 0 && !std::isnormal(number))) {
    refuse(text, "is outside the range of finite, normal numbers");
  }
  return number;
}

uint64_t parse_whole_number(std::string_view text) {
  text = trim(text);
  uint64_t number = 0;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc::result_out_of_range) refuse(text, "is too large");
  if (error != std::errc{} || stop != text.data() + text.size()) {
    refuse(text, "is not a whole number from 0");
  }
  return number;
}

uint64_t parse_size(std::string_view text) {
  Quantity size = read_quantity(text);
  const std::string unit = apply_prefix(size, 1024);
  if (!unit.empty() && unit != "b" && unit != "i" && unit != "ib" && unit != "bytes") {
    refuse(size.unit, "is not a unit of size");
  }
  if (size.number > kLargestSize) refuse(text, "is more than 8192t");
  if (size.number != std::floor(size.number)) refuse(text, "is not a whole number of bytes");
  return static_cast<uint64_t>(size.number);
}

double parse_bytes_per_second(std::string_view text) {
  Quantity rate = read_quantity(text);
  const std::string unit = apply_prefix(rate, 1000);
  // Here alone letter case has a meaning: Gb/s and GB/s differ by a factor of eight.
  const bool in_bytes = unit == "byte/s" || (unit == "b/s" && rate.unit.ends_with("B/s"));
  const bool in_bits = unit == "bit" || unit == "bit/s" ||
                       (unit == "bps" && !rate.unit.ends_with("Bps")) ||
                       (unit == "b/s" && rate.unit.ends_with("b/s"));
  if (!in_bytes && !in_bits) refuse(text, "does not say whether it counts bits or bytes");
  if (rate.number < 1 || rate.number > 1e18) refuse(text, "is not a possible bandwidth");
  return std::round(in_bits ? rate.number : rate.number * 8) / 8;
}

double parse_seconds(std::string_view text) {
  const Quantity time = read_quantity(text);
  if (!time.unit.empty() && lower_case(time.unit) != "s") refuse(text, "is not in seconds");
  if (time.number == 0 || time.number > kLongestSeconds) refuse(text, "is out of range");
  return time.number;
}

std::string format_size(uint64_t bytes) {
  size_t power = 0;
  for (; bytes != 0 && bytes % 1024 == 0 && power < kPrefixes.size(); ++power) bytes /= 1024;
  return fmt::format("{}{}", bytes, power == 0 ? "" : kPrefixes.substr(power - 1, 1));
}

std::string format_bytes_per_second(double bytes_per_second) {
  return fmt::format("{}gbit", bytes_per_second * 8 / 1e9);
}

}  // namespace sluice
