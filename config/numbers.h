// Numbers and units in settings. Each parser throws an Error that says what is wrong.
#pragma once

#include <cfenv>
#include <cstdint>
#include <string>
#include <string_view>

namespace sluice {

// Settings are read inside a program that may have enabled traps or changed the rounding mode.
// While this lives, arithmetic has its defaults; afterwards the program's modes and flags are back.
class DefaultArithmetic {
 public:
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

double parse_number(std::string_view text);  // finite; Fortran's 1d-4 too
uint64_t parse_whole_number(std::string_view text);
uint64_t parse_size(std::string_view text);
double parse_bytes_per_second(std::string_view text);
double parse_seconds(std::string_view text);

// Each gives text that its parser reads back as the same value.
std::string format_size(uint64_t bytes);
std::string format_bytes_per_second(double bytes_per_second);

}  // namespace sluice
