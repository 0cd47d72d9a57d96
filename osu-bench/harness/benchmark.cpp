#include "osu-bench/harness/benchmark.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <numeric>
#include <stdexcept>

#include "osu-bench/harness/table.h"

namespace osu {
namespace {

// A call that is wrong in the same way on every rank.
struct WrongCall : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// These are timed by the lower rank of each pair.
bool is_paired(Kind kind) { return kind == Kind::latency || has_window(kind); }

size_t count_parts(Parts parts, const Options& options) {
  if (parts == Parts::one) return 1;
  if (parts == Parts::two) return 2;
  return parts == Parts::window ? options.window : world_size();
}

std::vector<size_t> message_sizes(const Options& options, size_t parts) {
  const size_t width = width_of(options.type);
  const size_t room = std::min(options.memory_limit, INT_MAX * width) / parts;
  std::vector<size_t> sizes;
  size_t bytes = (options.min_bytes + width - 1) / width * width;
  for (; bytes <= std::min(options.max_bytes, room); bytes = std::max(2 * bytes, width)) {
    sizes.push_back(bytes);
  }
  if (bytes <= options.max_bytes) {
    const auto why = fmt::format("{} x {} bytes are over the memory limit (-M)", parts, bytes);
    if (sizes.empty()) throw WrongCall(why);
    if (world_rank() == 0) fmt::print("# Larger sizes are left out: {}\n", why);
  }
  if (sizes.empty()) throw WrongCall(fmt::format("-m allows no whole {}-byte value", width));
  return sizes;
}

// About as much traffic for each size, so that a run over a slow link ends in seconds.
int default_iterations(Kind kind, size_t round_bytes) {
  const size_t most = kind == Kind::file ? 20 : 1000;
  const size_t fitting = (size_t{64} << 20) / std::max<size_t>(round_bytes, 1);
  return static_cast<int>(std::clamp<size_t>(fitting, 5, most));
}

std::vector<double> time_rounds(const Benchmark& benchmark, Round& round, bool last_size) {
  const Options& options = round.options;
  const size_t messages = has_window(benchmark.kind) ? options.window : 1;
  const int iterations =
      options.iterations.value_or(default_iterations(benchmark.kind, round.bytes * messages));
  const int warmup = options.warmup.value_or(std::max(2, iterations / 10));
  std::vector<double> seconds;
  seconds.reserve(iterations);
  for (int i = -warmup; i < iterations; ++i) {
    const bool last = i == iterations - 1;
    const bool checked = options.validate || last;
    round.start(round.bytes + warmup + i);
    if (checked) round.clear_inbox();
    if (benchmark.prepare) benchmark.prepare(round);
    // One pair keeps itself in step, except after untimed work.
    const bool in_step = is_paired(benchmark.kind) && round.ranks == 2;
    if (checked || i == -warmup || !in_step) MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    benchmark.run(round);
    if (i >= 0) seconds.push_back(MPI_Wtime() - start);
    if (checked) {
      MPI_Barrier(MPI_COMM_WORLD);  // or checking would take a core from a rank that is still timed
      benchmark.check(round);
    }
    if (benchmark.clean_up) benchmark.clean_up(round, last && last_size);
  }
  return seconds;
}

std::array<double, kLaps> merge_laps(const Round& round, int timed_rounds) {
  std::array<double, kLaps> medians{};
  for (size_t lap = 0; lap < kLaps; ++lap) {
    if (round.laps[lap].empty()) continue;
    std::vector<double> seconds(round.laps[lap].end() - timed_rounds, round.laps[lap].end());
    MPI_Allreduce(MPI_IN_PLACE, seconds.data(), timed_rounds, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    std::sort(seconds.begin(), seconds.end());
    medians[lap] = seconds[seconds.size() / 2];
  }
  return medians;
}

// Only MPI_MAX and integers, which no library under test may round.
Result merge_ranks(Kind kind, const Round& round, std::vector<double> seconds) {
  const int timed_ranks = is_paired(kind) ? count_pairs(round.options) : round.ranks;
  if (round.rank >= timed_ranks) std::fill(seconds.begin(), seconds.end(), 0);
  const int count = static_cast<int>(seconds.size());
  const double mean = std::accumulate(seconds.begin(), seconds.end(), 0.0) / count;
  auto picoseconds = static_cast<long long>(mean * 1e12);
  double largest[] = {mean, -mean, round.error()};
  MPI_Allreduce(MPI_IN_PLACE, &picoseconds, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, largest, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, seconds.data(), count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  std::sort(seconds.begin(), seconds.end());
  return {.bytes = round.bytes,
          .average = static_cast<double>(picoseconds) / 1e12 / timed_ranks,
          .fastest = -largest[1],
          .slowest = largest[0],
          .rounds = std::move(seconds),
          .error = largest[2],
          .laps = merge_laps(round, count)};
}

void print_peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  long kibibytes = usage.ru_maxrss;
  MPI_Allreduce(MPI_IN_PLACE, &kibibytes, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
  if (world_rank() != 0) return;
  fmt::print("# Peak memory of a rank: {} KiB; of rank 0: {} KiB\n", kibibytes, usage.ru_maxrss);
}

int run_sizes(const Benchmark& benchmark, const Options& options) {
  if (has_two_ranks(benchmark.kind) && world_size() != 2) {
    throw WrongCall("needs exactly two ranks");
  }
  if (benchmark.kind == Kind::pairs && world_size() < 2 * std::max(count_pairs(options), 1)) {
    throw WrongCall("needs two ranks for each pair");
  }
  if (benchmark.sums && options.type == Type::bytes) throw WrongCall("MPI has no sum of mpi_char");
  const size_t parts = count_parts(benchmark.parts, options);
  const std::vector<size_t> sizes = message_sizes(options, parts);
  if (options.uses_gpu(0) || options.uses_gpu(1)) choose_gpu(options.uses_gpu(world_rank()));
  const Field field(options.data, options.type, sizes.back() * parts);
  if (world_rank() == 0) print_heading(benchmark.title, benchmark.kind, options);
  bool passed = true;
  for (const size_t bytes : sizes) {
    Round round(options, field, bytes, parts);
    const Result result =
        merge_ranks(benchmark.kind, round, time_rounds(benchmark, round, bytes == sizes.back()));
    if (round.rank == 0) print_row(result, benchmark.kind, options);
    passed &= passes(result, options);
  }
  print_peak_memory();
  return passed ? 0 : 1;
}

}  // namespace

int run(const Benchmark& benchmark, int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const bool prints = world_rank() == 0;
  int status = 0;
  try {
    Options options;
    const auto ended = parse_options(argc, argv, benchmark.kind, prints, options);
    status = ended ? *ended : run_sizes(benchmark, options);
  } catch (const WrongCall& error) {
    if (prints) fmt::print(stderr, "{}: {}\n", argv[0], error.what());
    status = 2;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}: {}\n", argv[0], error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return status;
}

}  // namespace osu
