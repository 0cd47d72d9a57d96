#include "osu-bench/harness/table.h"

#include <fmt/format.h>

#include <algorithm>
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

void print_number(double value) { print_cell(fmt::format("{:.2f}", value)); }

double messages_in_round(Kind kind, const Options& options) {
  return static_cast<double>(options.window) * (kind == Kind::both_ways ? 2 : count_pairs(options));
}

// A round of the latency benchmark is there and back; one of bandwidth is a whole window.
void print_time(double seconds, size_t bytes, Kind kind, const Options& options) {
  const double megabytes = static_cast<double>(bytes) * messages_in_round(kind, options) / 1e6;
  const double microseconds = seconds * 1e6 / (kind == Kind::latency ? 2 : 1);
  print_number(has_window(kind) ? megabytes / seconds : microseconds);
}

std::vector<const char*> first_headings(Kind kind, const Options& options) {
  if (kind == Kind::overlap) {
    return {"Overall(us)",    "Compute(us)", "Init(us)", "MPI_Wait(us)",
            "Pure Comm.(us)", "Overlap(%)",  "Done(%)"};
  }
  if (kind == Kind::idle) return {"Idle(us)", "CPU(us)", "CPU(%)"};
  if (kind != Kind::pairs) return {has_window(kind) ? "Bandwidth (MB/s)" : "Avg Latency(us)"};
  if (options.print_rate) return {"MB/s", "Messages/s"};
  return {"MB/s"};
}

void print_first_cells(const Result& result, Kind kind, const Options& options) {
  const auto& laps = result.laps;
  if (kind == Kind::overlap) {
    print_number(1e6 * result.rounds[result.rounds.size() / 2]);
    for (const Lap lap : {kAway, kPosting, kWaiting, kAlone}) print_number(1e6 * laps[lap]);
    for (const double inside : {laps[kPosting] + laps[kWaiting], laps[kWaiting]}) {
      print_number(100 * std::max(0.0, 1 - inside / laps[kAlone]));
    }
  } else if (kind == Kind::idle) {
    for (const Lap lap : {kAway, kCpu}) print_number(1e6 * laps[lap]);
    print_number(100 * laps[kCpu] / laps[kAway]);
  } else {
    print_time(result.average, result.bytes, kind, options);
  }
  if (kind == Kind::pairs && options.print_rate) {
    print_number(messages_in_round(kind, options) / result.average);
  }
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

  if (kind == Kind::pairs) {
    fmt::print("# [ pairs: {} ] [ window size: {} ]\n", count_pairs(options), options.window);
  }
  const bool bandwidth = has_window(kind);
  fmt::print("{:<10}", "# Size");
  for (const char* name : first_headings(kind, options)) print_cell(name);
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
  print_first_cells(result, kind, options);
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
