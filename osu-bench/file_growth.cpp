// Times one way of writing a file, then opening it and reading it back, for a number of writes.
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string_view>
#include <vector>

namespace {

constexpr auto kUsage = R"(usage: osu_file_growth PATTERN WRITES FLOATS FILE
Each rank makes WRITES writes of FLOATS values to FILE, which must not exist and is kept.
  independent   MPI_File_write_at; the ranks' writes alternate in the file
  collective    the same with MPI_File_write_at_all
  strided       MPI_File_write_at_all through a view in which the ranks' values alternate
  overwrite     MPI_File_write_at, each over half of the one before
  scattered     MPI_File_write_at, out of order
  synced        MPI_File_write_at, each followed by MPI_File_sync
)";

enum class Pattern { independent, collective, strided, overwrite, scattered, synced };
constexpr std::array<std::string_view, 6> kPatterns{"independent", "collective", "strided",
                                                    "overwrite",   "scattered",  "synced"};

struct Job {
  Pattern pattern;
  MPI_Offset writes;
  int floats;
  const char* path;
  int rank;
  int ranks;

  // In values, within the rank's view.
  [[nodiscard]] MPI_Offset place_of(MPI_Offset write) const {
    constexpr MPI_Offset kPrime = 2147483647;  // above any count, so each place comes once
    if (pattern == Pattern::strided) return write * floats;
    if (pattern == Pattern::overwrite) return rank * writes * floats + write * floats / 2;
    if (pattern == Pattern::scattered) write = write * kPrime % writes;
    return (write * ranks + rank) * floats;
  }
};

int positive(std::string_view text) {
  int number = 0;
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? std::max(number, 0)
                                                                             : 0;
}

MPI_File open_file(const Job& job, int mode) {
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, job.path, mode, MPI_INFO_NULL, &file);
  return file;
}

void write_file(const Job& job, const std::vector<float>& values) {
  MPI_File file = open_file(job, MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_WRONLY);
  const bool strided = job.pattern == Pattern::strided;
  constexpr MPI_Aint kWidth = sizeof(float);
  MPI_Datatype view;
  MPI_Type_create_resized(MPI_FLOAT, 0, strided ? job.ranks * kWidth : kWidth, &view);
  MPI_Type_commit(&view);
  MPI_File_set_view(file, strided ? job.rank * kWidth : 0, MPI_FLOAT, strided ? view : MPI_FLOAT,
                    "native", MPI_INFO_NULL);
  MPI_Type_free(&view);
  const auto write =
      strided || job.pattern == Pattern::collective ? MPI_File_write_at_all : MPI_File_write_at;
  for (MPI_Offset number = 0; number < job.writes; ++number) {
    write(file, job.place_of(number), values.data(), job.floats, MPI_FLOAT, MPI_STATUS_IGNORE);
    if (job.pattern == Pattern::synced) MPI_File_sync(file);
  }
  MPI_File_close(&file);
}

// Each rank reads its share of the file, front to back.
void read_file(const Job& job, MPI_File file) {
  std::vector<char> block(size_t{1} << 20);
  MPI_Offset size = 0;
  MPI_File_get_size(file, &size);
  const MPI_Offset end = size * (job.rank + 1) / job.ranks;
  for (MPI_Offset at = size * job.rank / job.ranks; at < end; at += std::ssize(block)) {
    const auto bytes = static_cast<int>(std::min<MPI_Offset>(std::ssize(block), end - at));
    MPI_File_read_at(file, at, block.data(), bytes, MPI_BYTE, MPI_STATUS_IGNORE);
  }
}

template <class Work>
void time_step(const Job& job, const char* name, Work work) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  work();
  MPI_Barrier(MPI_COMM_WORLD);
  if (job.rank == 0) fmt::print("{}: {:.6f} s\n", name, MPI_Wtime() - start);
}

void run(const Job& job) {
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  std::vector<float> values(job.floats);
  for (int i = 0; i < job.floats; ++i) values[i] = 1000 * std::sin(static_cast<float>(i) / 300);
  MPI_File file;
  time_step(job, "write", [&] { write_file(job, values); });
  time_step(job, "open", [&] { file = open_file(job, MPI_MODE_RDONLY); });
  time_step(job, "read", [&] { read_file(job, file); });
  MPI_File_close(&file);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto* name = argc == 5 ? std::ranges::find(kPatterns, argv[1]) : kPatterns.end();
  const bool understood = name != kPatterns.end() && positive(argv[2]) > 0 && positive(argv[3]) > 0;
  if (understood) {
    run({static_cast<Pattern>(name - kPatterns.begin()), positive(argv[2]), positive(argv[3]),
         argv[4], rank, ranks});
  } else if (rank == 0) {
    fmt::print(stderr, "{}", kUsage);
  }
  MPI_Finalize();
  return understood ? 0 : 2;
}
