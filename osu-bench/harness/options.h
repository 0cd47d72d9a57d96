// The command line that all benchmarks share.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

namespace osu {

// Decides a benchmark's flags, its columns and whose clock counts.
enum class Kind { latency, bandwidth, both_ways, pairs, overlap, idle, collective, file };

constexpr bool has_window(Kind kind) {
  return kind == Kind::bandwidth || kind == Kind::both_ways || kind == Kind::pairs;
}
constexpr bool goes_away(Kind kind) { return kind == Kind::overlap || kind == Kind::idle; }
constexpr bool has_two_ranks(Kind kind) {
  return kind == Kind::latency || goes_away(kind) || (has_window(kind) && kind != Kind::pairs);
}

enum class Type { bytes, int32, f32, f64 };

constexpr size_t width_of(Type type) { return type == Type::bytes ? 1 : type == Type::f64 ? 8 : 4; }

enum class WriteCall { write, write_at, write_all, write_at_all };

struct Options {
  size_t min_bytes = 1;
  size_t max_bytes = size_t{4} << 20;
  size_t memory_limit = size_t{512} << 20;
  std::optional<int> iterations;  // by default, fewer for larger messages
  std::optional<int> warmup;
  int window = 64;
  std::optional<int> pairs;  // by default, of all ranks
  bool print_rate = true;
  std::optional<double> away_seconds;
  bool computes = false;
  bool nonblocking = false;
  bool full = false;
  bool tails = false;
  bool validate = false;
  double tolerance = 0;
  Type type = Type::f32;
  std::string data;  // empty for the built-in field
  std::string file = "osu_file_write.dat";
  WriteCall write_call = WriteCall::write_at_all;
  bool keep_file = false;
  std::array<bool, 2> on_gpu{};  // the buffers of rank 0, and of the others

  [[nodiscard]] bool uses_gpu(int rank) const { return on_gpu[rank == 0 ? 0 : 1]; }
};

// Returns an exit status if the program should end here: after --help or a wrong call.
std::optional<int> parse_options(int argc, char** argv, Kind kind, bool prints, Options& options);

}  // namespace osu
