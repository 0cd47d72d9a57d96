// Loads and stores at any alignment. Frames are little-endian, like every supported machine.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace sluice {

static_assert(std::endian::native == std::endian::little);

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Returns the byte after the value.
template <class T>
std::byte* put(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
  return to + sizeof value;
}

// The unsigned integer that holds a float or a double.
template <class Real>
using BitsOf = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;

constexpr size_t divide_up(size_t count, size_t unit) { return (count + unit - 1) / unit; }
constexpr size_t round_up(size_t count, size_t unit) { return divide_up(count, unit) * unit; }

// For exponents from -1022 to 1023.
constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}

}  // namespace sluice
