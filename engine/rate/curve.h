#pragma once

#include <array>
#include <cstdint>

namespace sluice {

constexpr int64_t signed_size(uint64_t size) { return static_cast<int64_t>(size); }

// A level is the exponent of a step times this, plus the share of tiles that take the next one.
inline constexpr int kLevels = 64;

// How the size of some chunks falls as their step grows, from trials at three exponents. Offsets
// are in levels from the middle one.
struct SizeCurve {
  static constexpr int kSpacing = 2;  // exponents

  std::array<int64_t, 3> bytes{};  // finest first

  static SizeCurve flat(int64_t size) { return {{size, size, size}}; }

  SizeCurve operator+(SizeCurve other) const {
    for (size_t i = 0; i < bytes.size(); ++i) other.bytes[i] += bytes[i];
    return other;
  }
  SizeCurve operator-(SizeCurve other) const {
    for (size_t i = 0; i < bytes.size(); ++i) other.bytes[i] = bytes[i] - other.bytes[i];
    return other;
  }

  [[nodiscard]] int64_t weight() const { return bytes[1]; }

  // Else the step has too little say in the size to be found from it.
  [[nodiscard]] bool is_steep() const { return 4 * bytes[0] > 5 * bytes[2]; }

  // Finer steps go on costing as much, and coarser ones save less and less.
  [[nodiscard]] double at(int offset) const {
    const double way = static_cast<double>(offset) / (kSpacing * kLevels);
    const auto fall = static_cast<double>(offset < 0 ? bytes[0] - bytes[1] : bytes[1] - bytes[2]);
    if (way <= 1 || fall == 0) return static_cast<double>(bytes[1]) - way * fall;
    const auto last = static_cast<double>(bytes[2]);
    return last * last / (last + (way - 1) * fall);
  }

  // The finest that gives at most `size`, up to `reach` either way.
  [[nodiscard]] int offset_for(double size, int reach) const {
    int over = -reach - 1;
    int under = reach;
    while (under - over > 1) {
      const int middle = over + (under - over) / 2;
      (at(middle) > size ? over : under) = middle;
    }
    return under;
  }
};

}  // namespace sluice
