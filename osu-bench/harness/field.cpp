#include "osu-bench/harness/field.h"

#include <fmt/format.h>

#include <cmath>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <limits>
#include <random>
#include <stdexcept>

namespace osu {
namespace {

constexpr size_t kRows = 1500;
constexpr size_t kColumns = 3000;

// Windows start on whole cache lines, and on whole xyz triples of either float type.
constexpr size_t kWindowAlignment = 192;

// Adds hills of one width: random heights on a lattice, interpolated between its points.
void add_hills(std::vector<double>& terrain, size_t width, double height, std::mt19937& random) {
  const size_t points = kColumns / width + 2;
  std::vector<double> lattice(points * (kRows / width + 2));
  for (double& point : lattice) point = height * (static_cast<double>(random()) * 0x1p-31 - 1);
  std::vector<double> ramp(width);
  for (size_t i = 0; i < width; ++i) ramp[i] = static_cast<double>(i) / static_cast<double>(width);

  for (size_t y = 0; y < kRows; ++y) {
    const double* above = &lattice[y / width * points];
    const double* below = above + points;
    const double down = ramp[y % width];
    for (size_t x = 0, cell = 0; x < kColumns; ++cell) {
      const double left = above[cell] + down * (below[cell] - above[cell]);
      const double right = above[cell + 1] + down * (below[cell + 1] - above[cell + 1]);
      for (size_t i = 0; i < width && x < kColumns; ++i, ++x) {
        terrain[y * kColumns + x] += left + ramp[i] * (right - left);
      }
    }
  }
}

// Heights in metres. Like real relief it is rough at every scale, down to the last bit.
template <typename Value>
std::vector<std::byte> make_terrain() {
  constexpr double kHurstExponent = 0.7;
  std::vector<double> terrain(kRows * kColumns);
  std::mt19937 random(1);
  for (const size_t width : {729, 243, 81, 27, 9, 3, 1}) {
    const double height = 4000 * std::pow(static_cast<double>(width) / 729, kHurstExponent);
    add_hills(terrain, width, height, random);
  }
  std::vector<std::byte> bytes(terrain.size() * sizeof(Value));
  for (size_t i = 0; i < terrain.size(); ++i) {
    const auto value = static_cast<Value>(terrain[i]);
    std::memcpy(&bytes[i * sizeof value], &value, sizeof value);
  }
  return bytes;
}

std::vector<std::byte> make_terrain(Type type) {
  if (type == Type::f64) return make_terrain<double>();
  return type == Type::int32 ? make_terrain<int32_t>() : make_terrain<float>();
}

std::vector<std::byte> read_values(const std::string& path, size_t width) {
  std::vector<std::byte> bytes(std::filesystem::file_size(path));
  if (bytes.empty()) throw std::runtime_error(path + " is empty");
  if (bytes.size() % width != 0) {
    throw std::runtime_error(fmt::format("{} does not hold whole {}-byte values", path, width));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file.read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    throw std::runtime_error(fmt::format("cannot read {}: {}", path, std::strerror(errno)));
  }
  return bytes;
}

template <typename Value>
Value load(const std::byte* address) {
  Value value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename Value>
double largest_error(const std::byte* got, const std::byte* sent, size_t bytes) {
  double largest = 0;
  for (size_t at = 0; at < bytes; at += sizeof(Value)) {
    if (std::memcmp(got + at, sent + at, sizeof(Value)) == 0) continue;
    const auto a = load<Value>(got + at);
    const auto b = load<Value>(sent + at);
    const double error = std::fabs(static_cast<double>(a) - static_cast<double>(b));
    if (std::isnan(error)) return INFINITY;
    largest = std::max(largest, error);
  }
  return largest;
}

template <typename Value>
double sum_error(const std::byte* got, const std::vector<const std::byte*>& terms, size_t at) {
  using Limits = std::numeric_limits<Value>;
  const auto value = load<Value>(got + at);
  long double exact = 0;
  long double magnitude = 0;
  for (const std::byte* term : terms) {
    const long double addend = load<Value>(term + at);
    exact += addend;
    if (std::isfinite(addend)) magnitude += std::abs(addend);
  }
  if (value == exact || (std::isnan(value) && std::isnan(exact))) return 0;
  // Some order of adding may overflow, and then no result is wrong.
  if (magnitude > Limits::max() && (Limits::is_integer || !std::isfinite(value))) return 0;
  if (!std::isfinite(value) || !std::isfinite(exact)) return INFINITY;
  const long double rounding = magnitude * (terms.size() - 1) * Limits::epsilon() / 2;
  return static_cast<double>(std::abs(value - exact) - rounding);
}

}  // namespace

Field::Field(const std::string& path, Type type, size_t window_bytes)
    : bytes_(path.empty() ? make_terrain(type) : read_values(path, width_of(type))),
      period_(bytes_.size()) {
  bytes_.resize(period_ + window_bytes);
  for (size_t at = period_; at < bytes_.size(); at += period_) {
    std::memcpy(&bytes_[at], bytes_.data(), std::min(period_, bytes_.size() - at));
  }
}

const std::byte* Field::window(size_t round, int rank) const {
  // Irrational strides spread any number of rounds and ranks evenly over the field.
  const double turns = static_cast<double>(round) * 0.6180339887498949 + rank * 0.4142135623730951;
  const auto start =
      static_cast<size_t>((turns - std::floor(turns)) * static_cast<double>(period_));
  return bytes_.data() + start / kWindowAlignment * kWindowAlignment;
}

double largest_error(const std::byte* got, const std::byte* sent, size_t bytes, Type type) {
  switch (type) {
    case Type::f32:
      return largest_error<float>(got, sent, bytes);
    case Type::f64:
      return largest_error<double>(got, sent, bytes);
    case Type::int32:
      return largest_error<int32_t>(got, sent, bytes);
    case Type::bytes:
      break;
  }
  return largest_error<uint8_t>(got, sent, bytes);
}

double largest_sum_error(const std::byte* got, const std::vector<const std::byte*>& terms,
                         size_t bytes, Type type) {
  const auto error_at = type == Type::f32   ? sum_error<float>
                        : type == Type::f64 ? sum_error<double>
                                            : sum_error<int32_t>;
  double largest = 0;
  for (size_t at = 0; at < bytes; at += width_of(type)) {
    largest = std::max(largest, error_at(got, terms, at));
  }
  return largest;
}

}  // namespace osu
