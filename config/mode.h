#pragma once

#include <array>
#include <string>
#include <string_view>

namespace sluice {

// What may happen to a value. A limit of zero is not set; with none set, the mode is lossless.
struct Mode {
  bool off = false;
  double abs = 0;
  double rel = 0;
  double pwrel = 0;
  double ratio = 0;

  [[nodiscard]] bool lossy() const {
    return !off && (abs > 0 || rel > 0 || pwrel > 0 || ratio > 0);
  }
  bool operator==(const Mode&) const = default;
};

// The values that mark missing data: they keep their bits and stay out of a range.
struct FillValues {
  bool standard = true;  // -999, -9999, +-1e10 and any size from 1e20; else only `values`
  int count = 0;
  std::array<double, 4> values{};

  bool operator==(const FillValues&) const = default;
};

// These throw an Error that says what is accepted.
Mode parse_mode(std::string_view text);
FillValues parse_fill(std::string_view text);

// What parse_mode and parse_fill accept, in words.
std::string accepted_modes();
std::string accepted_fills();

std::string to_string(const Mode& mode);
std::string to_string(const FillValues& fill);

}  // namespace sluice
