// Prints results in the columns of the OSU micro-benchmarks, followed by the largest error.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>
#include <vector>

#include "osu-bench/harness/options.h"
#include "osu-bench/harness/round.h"

namespace osu {

struct Result {
  size_t bytes = 0;
  // The mean seconds a round: averaged over the ranks, of the fastest rank, and of the slowest.
  double average = 0;
  double fastest = 0;
  double slowest = 0;
  std::vector<double> rounds;  // the seconds of each, on its slowest rank, in rising order
  double error = 0;
  std::array<double, kLaps> laps{};  // the median round of each, on its slower rank
};

inline bool passes(const Result& result, const Options& options) {
  return !options.validate || result.error <= options.tolerance;
}

void print_heading(std::string_view title, Kind kind, const Options& options);
void print_row(const Result& result, Kind kind, const Options& options);

}  // namespace osu
