// Seeded test data, from smooth to hostile.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <vector>

#include "engine/half.h"

namespace sluice::test {

using Buffer = std::vector<std::byte>;
using Random = std::mt19937_64;

// Rows of 150 values. Made by exact arithmetic, so it is the same everywhere.
template <class Real>
std::vector<Real> terrain(size_t count, uint64_t seed = 1) {
  Random random(seed);
  std::vector<Real> columns(150);
  for (Real& column : columns) column = static_cast<Real>(random() % 64);
  std::vector<Real> values(count);
  for (size_t i = 0; i < count; ++i) {
    const Real roughness = static_cast<Real>(random() % (1U << 24)) / (1U << 24);
    values[i] = columns[i % 150] + static_cast<Real>(i) / 4096 + roughness / 3;
  }
  return values;
}

// Smooth along all three axes, and made by exact arithmetic too.
template <class Real>
std::vector<Real> hills(size_t planes, size_t rows, size_t columns) {
  const auto wave = [](size_t at, size_t period) {
    const double phase = static_cast<double>(at % period) / static_cast<double>(period);
    return phase * (phase - 0.5) * (phase - 1) * 20;
  };
  std::vector<Real> values(planes * rows * columns);
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t x = i % columns;
    const size_t y = i / columns % rows;
    const size_t z = i / columns / rows;
    values[i] = static_cast<Real>(3.1 + wave(x + y, 83) * wave(y + z, 97) + wave(x + z, 71));
  }
  return values;
}

template <class Real>
Real hard_value(Random& random) {
  using Limits = std::numeric_limits<Real>;
  const std::array<Real, 14> values{0,
                                    Limits::infinity(),
                                    Limits::quiet_NaN(),
                                    Limits::signaling_NaN(),
                                    Limits::denorm_min(),
                                    999,
                                    Limits::min() / 2,
                                    Limits::min(),
                                    Limits::max(),
                                    9999,
                                    7.5,
                                    Real(1e10),
                                    Real(1e20),
                                    Real(3e17)};
  const Real value = values[random() % values.size()];
  return random() % 2 == 0 ? value : -value;
}

template <class Real>
std::vector<Real> random_field(Random& random, size_t count) {
  std::vector<Real> values = terrain<Real>(count, random());
  const uint64_t kind = random() % 8;
  const int reach = random() % 4 == 0 ? std::numeric_limits<Real>::max_exponent + 8 : 8;
  const int scale = static_cast<int>(random() % (2 * reach)) - reach;
  for (size_t i = 0; i < count; ++i) {
    if (kind == 0) values[i] = 42.25;
    if (kind == 1) values[i] = std::floor(values[i]) * 4 - 100;
    if (kind == 2) values[i] = static_cast<Real>(i % 3) * 500 - static_cast<Real>(i) / 64;
    values[i] = std::ldexp(values[i] - 20, scale);
    if (kind == 3) values[i] = std::bit_cast<Real>(static_cast<BitsOf<Real>>(random()));
  }
  for (size_t runs = count == 0 ? 0 : random() % 3 * (random() % 20); runs > 0; --runs) {
    const size_t first = random() % count;
    const size_t length = random() % 4 == 0 ? random() % 1500 : 1;
    std::fill_n(&values[first], std::min(length, count - first), hard_value<Real>(random));
  }
  // Like land in an ocean: one value, in many short runs.
  const Real land = hard_value<Real>(random);
  for (size_t i = random() % 4 == 0 ? 0 : count; i < count; i += random() % 90) {
    const size_t length = std::min<size_t>(random() % 40, count - i);
    std::fill_n(&values[i], length, land);
    i += length;
  }
  return values;
}

inline std::vector<uint16_t> halves_of(Type type, const std::vector<float>& values) {
  std::vector<uint16_t> halves(values.size());
  std::ranges::transform(values, halves.begin(), [&](float value) {
    return narrow_to_half(type, std::bit_cast<uint32_t>(value));
  });
  return halves;
}

template <class T>
Buffer bytes_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const std::byte*>(values.data());
  return {first, first + values.size() * sizeof(T)};
}

}  // namespace sluice::test
