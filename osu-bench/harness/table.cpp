#include "osu-bench/harness/table.h"

#include <fmt/core.h>

#include <array>
#include <cstdio>

#include "osu-bench/harness/round.h"

namespace osu {
namespace {

constexpr std::array<size_t, 3> kPercentiles = {50, 90, 99};

template <typename Value>
void print_cell(const Value& value) {
  fmt::print("  {:>18}", value);
}

// A round of the latency benchmark is there and back; one of bandwidth is a whole window.
void print_time(double seconds, size_t bytes, Kind kind, const Options& options) {
  const double megabytes = static_cast<double>(bytes) * options.window / 1e6;
  const double microseconds = seconds * 1e6 / (kind == Kind::latency ? 2 : 1);
  print_cell(fmt::format("{:.2f}", kind == Kind::bandwidth ? megabytes / seconds : microseconds));
}

void end_line() {
  fmt::print("\n");
  std::fflush(stdout);
}

}  // namespace

void print_heading(std::string_view title, Kind kind, const Options& options) {
  std::array<char, MPI_MAX_OBJECT_NAME> type_name{};
  int length = 0;
  MPI_Type_get_name(datatype_of(options.type), type_name.data(), &length);
  fmt::print("# MPI {}{} Test, {} ranks\n", options.nonblocking ? "Nonblocking " : "", title,
             world_size());
  fmt::print("# Datatype: {}.\n", type_name.data());
  fmt::print("# Data: {}\n", options.data.empty() ? "built-in terrain" : options.data);

  const bool bandwidth = kind == Kind::bandwidth;
  fmt::print("{:<10}", "# Size");
  print_cell(bandwidth ? "Bandwidth (MB/s)" : "Avg Latency(us)");
  if (options.full) {
    for (const char* name : {"Min Latency(us)", "Max Latency(us)", "Iterations"}) print_cell(name);
  }
  if (options.tails) {
    for (const size_t percent : kPercentiles) {
      print_cell(fmt::format("P{} Tail {}", percent, bandwidth ? "BW(MB/s)" : "Lat(us)"));
    }
  }
  if (options.validate) print_cell("Validation");
  print_cell("Max Error");
  end_line();
}

void print_row(const Result& result, Kind kind, const Options& options) {
  const auto print = [&](double seconds) { print_time(seconds, result.bytes, kind, options); };
  fmt::print("{:<10}", result.bytes);
  print(result.average);
  if (options.full) {
    print(result.fastest);
    print(result.slowest);
    print_cell(result.rounds.size());
  }
  if (options.tails) {
    for (const size_t percent : kPercentiles) {
      print(result.rounds[(result.rounds.size() * percent + 99) / 100 - 1]);
    }
  }
  if (options.validate) print_cell(passes(result, options) ? "Pass" : "Fail");
  print_cell(fmt::format("{:.9g}", result.error));
  end_line();
}

}  // namespace osu
