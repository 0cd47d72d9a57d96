#include "tests/pmpi/support/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>

namespace sluice::test {
namespace {

uint64_t scramble(uint64_t x) {
  x = (x + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 32) * 0xD6E8FEB86659FD93;
  return x ^ x >> 32;
}

// A rough zigzag whose period is no multiple of a chunk, so that misplaced values show.
int32_t height(uint64_t place) {
  constexpr int64_t kPeriod = 4'000'037;
  const auto phase = static_cast<int64_t>(place * 37 % kPeriod);
  return static_cast<int32_t>(kPeriod + std::abs(phase - kPeriod / 2) + scramble(place) % 64);
}

template <class T, class Value>
Data tabulate(size_t count, Value value) {
  Data data(count * sizeof(T));
  for (size_t i = 0; i < count; ++i) {
    const auto item = static_cast<T>(value(i));
    std::memcpy(&data[i * sizeof item], &item, sizeof item);
  }
  return data;
}

template <class T>
std::string beyond_bound(std::span<const std::byte> sent, std::span<const std::byte> got) {
  const double limit = bound();
  for (size_t at = 0; at < sent.size(); at += sizeof(T)) {
    T x = 0;
    T y = 0;
    std::memcpy(&x, &sent[at], sizeof x);
    std::memcpy(&y, &got[at], sizeof y);
    if (std::abs(double{x} - double{y}) <= limit) continue;
    return fmt::format("value {} of {} is {}, not {}", at / sizeof x, sent.size() / sizeof x, y, x);
  }
  return {};
}

}  // namespace

size_t width_of(Kind kind) {
  if (kind == Kind::noise || kind == Kind::fraying) return 1;
  return kind == Kind::f32 || kind == Kind::i32 ? 4 : 8;
}

Data field(Kind kind, uint64_t seed, size_t count) {
  const uint64_t start = scramble(seed) >> 24;
  const auto smooth = [start](size_t i) { return height(start + i) / 16384.0; };
  const auto rough = [start](size_t i) { return scramble(start + i); };
  switch (kind) {
    case Kind::f64:
      return tabulate<double>(count, smooth);
    case Kind::f32:
      return tabulate<float>(count, smooth);
    case Kind::i32:
      return tabulate<int32_t>(count, [start](size_t i) { return height(start + i); });
    case Kind::noise:
      return tabulate<uint8_t>(count, rough);
    case Kind::fraying:
      return tabulate<uint8_t>(count, [&](size_t i) { return i < (256 << 10) ? start : rough(i); });
    case Kind::constant:
      return tabulate<double>(count, [value = smooth(0)](size_t) { return value; });
  }
  return {};
}

double bound() {
  const char* mode = std::getenv("SLUICE_MODE");
  return mode != nullptr && std::string_view(mode).starts_with("abs:") ? std::stod(mode + 4) : 0;
}

std::string difference(Kind kind, std::span<const std::byte> sent, std::span<const std::byte> got) {
  if (sent.size() != got.size()) return fmt::format("{} bytes, not {}", got.size(), sent.size());
  if (sent.empty() || std::memcmp(sent.data(), got.data(), sent.size()) == 0) return {};
  if (bound() > 0 && kind == Kind::f32) return beyond_bound<float>(sent, got);
  if (bound() > 0 && width_of(kind) == 8) return beyond_bound<double>(sent, got);
  return fmt::format("byte {} of {} differs", std::ranges::mismatch(sent, got).in1 - sent.begin(),
                     sent.size());
}

}  // namespace sluice::test
