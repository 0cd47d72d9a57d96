// The numbers of a report, and its two forms. Knows no MPI.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "config/settings.h"
#include "engine/fpga/device.h"
#include "pmpi/report.h"

namespace sluice::pmpi::report {

// Nothing but uint64_t, so that one reduction adds them over the ranks.
struct Sums {
  struct Calls {
    uint64_t calls;
    uint64_t compressed;
    uint64_t raw_bytes;
    uint64_t wire_bytes;
  };
  struct Estimate {
    uint64_t raw_bytes;
    uint64_t wire_bytes;
    uint64_t nanoseconds_saved;
  };

  std::array<Calls, kFamilies> families;
  std::array<uint64_t, kSkips> skipped;
  std::array<Estimate, kEstimatedModes.size() + 1> estimates;
  uint64_t over_ratio_bytes;
  DeviceBytes offloaded;
  FpgaWork fpga;
};

struct Totals {
  Sums sums{};
  double largest_bound = 0;
  double largest_error = 0;
  std::vector<std::string> notes;
};

struct JobFacts {
  const Settings& settings;
  int ranks;
  int hosts;
  double link_bytes_per_second;  // 0 if unknown
};

std::string as_json(const Totals& totals, const JobFacts& job);
std::string as_table(const Totals& totals, const JobFacts& job);

}  // namespace sluice::pmpi::report
