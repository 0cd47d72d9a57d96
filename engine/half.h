// The 16-bit types. Each of their values is also an f32, and is rounded as one.
#pragma once

#include <algorithm>
#include <cmath>

#include "config/choices.h"
#include "engine/bits.h"

namespace sluice {

inline constexpr double kF16Overflow = 0x1p16;
inline constexpr uint32_t kF16Rebias = (127 - 15) << 23;  // between the two exponent fields

constexpr int fraction_bits(Type type) {
  if (is_half(type)) return type == Type::f16 ? 10 : 7;
  return type == Type::f32 ? 23 : 52;
}

// The bits of the equal f32. A NaN keeps its payload.
constexpr uint32_t widen_half(Type type, uint16_t half) {
  if (type == Type::bf16) return uint32_t{half} << 16;
  const uint32_t sign = (half & 0x8000U) << 16;
  const uint32_t size = half & 0x7fffU;
  if (size < 0x400) return sign | std::bit_cast<uint32_t>(static_cast<float>(size) * 0x1p-24F);
  return sign | ((size << 13) + (size < 0x7c00 ? 1 : 2) * kF16Rebias);
}

// Cuts off the bits that do not fit; what is too large for f16 becomes infinite.
constexpr uint16_t narrow_to_half(Type type, uint32_t bits) {
  if (type == Type::bf16) return bits >> 16;
  const uint32_t sign = bits >> 16 & 0x8000;
  const uint32_t size = bits & 0x7fffffff;
  const auto value = std::bit_cast<float>(size);
  if (value < 0x1p-14F) return sign | static_cast<uint32_t>(value * 0x1p24F);
  return sign | std::min<uint32_t>((size - kF16Rebias) >> 13, 0x7c00);
}

// The bits, as an f32, of the type's nearest value. Needs the default FP environment.
inline uint32_t nearest_half(Type type, double value) {
  const int top = std::clamp(std::ilogb(value), type == Type::f16 ? -14 : -126, 128);
  const double unit = power_of_two(top - fraction_bits(type));
  const auto rounded = static_cast<float>(std::nearbyint(value / unit) * unit);
  return widen_half(type, narrow_to_half(type, std::bit_cast<uint32_t>(rounded)));
}

}  // namespace sluice
