// Streams an array through the simulated encoder, and prints one line of JSON.
//
//   fpga-figures FILE TYPE CODEC MODE MOST_BYTES LENGTH...
//
// Every frame must be the CPU's. Under `ratio:N` the rate loop chooses the steps instead.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>

#include "tests/fpga/stream_bench.h"

namespace sluice::test {
namespace {

void measure(Coding coding, Bytes values, size_t most_bytes) {
  constexpr int kHeadroom = 8;
  const double ratio = coding.mode.ratio;
  if (ratio > 0) coding.mode = {.rel = std::ldexp(1e-3, -kHeadroom)};
  extend_range(coding.range, values, coding.type, coding.fill);
  std::vector<ChunkJob> jobs = jobs_for(coding, values.first(std::min(values.size(), most_bytes)));
  for (size_t i = 0; i < jobs.size() && ratio > 0; ++i) {
    fpga::Plan& plan = jobs[i].plan;
    if (plan.bound == 0) continue;
    plan.target_bytes = static_cast<uint32_t>(plan.raw_bytes / ratio);
    plan.restart = i == 0 ? 1 : 0;
    plan.headroom = kHeadroom;
  }
  StreamBench bench;
  const std::vector<Frame> frames = bench.run(jobs, jobs.size());
  size_t raw = 0;
  size_t coded = 0;
  size_t late_raw = 0;
  size_t late_coded = 0;
  for (size_t i = 0; i < jobs.size(); ++i) {
    if (ratio == 0 && frames[i].bytes != jobs[i].expected.bytes) {
      throw std::runtime_error(fmt::format("frame {} is not the CPU's", i));
    }
    raw += jobs[i].chunk.size();
    coded += frames[i].bytes.size();
    if (i < jobs.size() / 2) continue;
    late_raw += jobs[i].chunk.size();
    late_coded += frames[i].bytes.size();
  }
  fmt::print(R"({{"raw_bytes": {}, "frame_bytes": {}, "cycles": {}, "input_cycles": {}, )"
             R"("late_raw_bytes": {}, "late_frame_bytes": {}}})"
             "\n",
             raw, coded, bench.cycles(), bench.input_cycles(), late_raw, late_coded);
}

}  // namespace
}  // namespace sluice::test

int main(int count, char** words) try {
  using namespace sluice;
  if (count < 7) throw std::invalid_argument("give a file, type, codec, mode, size and shape");
  std::vector<char> file(std::filesystem::file_size(words[1]));
  std::ifstream(words[1], std::ios::binary).read(file.data(), std::ssize(file));
  Coding coding{.type = parse_choice<Type>(words[2]),
                .mode = parse_mode(words[4]),
                .codec = parse_choice<Codec>(words[3])};
  for (int i = 6; i < count; ++i) coding.shape.push_back(std::stoull(words[i]));
  test::measure(coding, std::as_bytes(std::span(file)), std::stoull(words[5]));
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "fpga-figures: {}\n", error.what());
  return 1;
}
