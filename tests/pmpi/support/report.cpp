#include "tests/pmpi/support/report.h"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <sstream>

namespace sluice::test {
namespace {

std::mutex mutex;
std::map<std::string, uint64_t> least;  // by JSON pointer

void claim(const std::string& pointer, uint64_t amount) {
  const std::lock_guard hold(mutex);
  least[pointer] += amount;
}

}  // namespace

void expect_compressed(std::string_view family, uint64_t raw_bytes) {
  claim(fmt::format("/calls/{}/raw_bytes", family), raw_bytes);
}

void expect_skipped(std::string_view reason, uint64_t bytes) {
  claim(fmt::format("/skipped/{}", reason), bytes);
}

void expect_coded_on(std::string_view device, uint64_t raw_bytes) {
  claim(fmt::format("/devices/{}", device), raw_bytes);
}

std::string claims() {
  std::string text;
  for (const auto& [pointer, amount] : least) text += fmt::format("{}{}\n", amount, pointer);
  return text;
}

std::string faults_of_report(const std::string& path, const std::string& claims) {
  std::ifstream file(path);
  if (!file) return fmt::format("there is no report at \"{}\"\n", path);
  const auto report = nlohmann::json::parse(file);

  std::map<std::string, uint64_t> sums;
  std::istringstream lines(claims);
  uint64_t amount = 0;
  for (std::string pointer; lines >> amount && std::getline(lines, pointer);) {
    sums[pointer] += amount;
  }
  std::string faults;
  for (const auto& [pointer, sum] : sums) {
    const uint64_t shown = report.at(nlohmann::json::json_pointer(pointer));
    if (shown < sum)
      faults += fmt::format("the report's {} is {}, under {}\n", pointer, shown, sum);
  }
  const char* transport = std::getenv("SLUICE_TRANSPORT");
  if (transport != nullptr && report.at("transports").value(transport, uint64_t{0}) == 0) {
    faults += fmt::format("nothing went over {}\n", transport);
  }
  if (report.at("wire_bytes") >= report.at("raw_bytes")) faults += "nothing shrank\n";
  return faults;
}

}  // namespace sluice::test
