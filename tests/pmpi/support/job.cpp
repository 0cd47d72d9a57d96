// The main() of the MPI tests. It fails on every rank if a test failed on any, and on rank 0 if
// the report does not show what the tests expect.
//
//   --threads=N   above 1, asks for MPI_THREAD_MULTIPLE
//   --plain=1     reads no report, for trying the tests themselves on plain MPI
#include "tests/pmpi/support/job.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace sluice::test {
namespace {

std::vector<std::string> command_line;

int64_t status_bytes(std::string_view key) {
  std::ifstream status("/proc/self/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with(key)) return std::stoll(line.substr(key.size())) * kKiB;
  }
  throw std::runtime_error("/proc/self/status does not give the memory in use");
}

// Keeps the ranks in the same test, and lets each say what failed.
class InStep final : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed() || rank_ == 0) return;
    std::printf("rank %d: %s:%d: %s\n", rank_, result.file_name(), result.line_number(),
                result.message());
    std::fflush(stdout);
  }
  void OnTestEnd(const testing::TestInfo& /*test*/) override { MPI_Barrier(MPI_COMM_WORLD); }

  int rank_ = rank();
};

std::string claims_of_all_ranks() {
  constexpr int kRoom = 1024;
  std::string mine = claims();
  mine.resize(kRoom, '\n');
  std::string all(kRoom * ranks(), '\n');
  MPI_Gather(mine.data(), kRoom, MPI_CHAR, all.data(), kRoom, MPI_CHAR, 0, MPI_COMM_WORLD);
  return all;
}

int run_tests() {
  const char* setting = std::getenv("SLUICE_REPORT");
  const std::string report = setting == nullptr ? "" : setting;
  const bool reads_report = rank() == 0 && option("plain", 0) == 0;
  if (reads_report) std::remove(report.c_str());

  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (rank() != 0) delete listeners.Release(listeners.default_result_printer());
  listeners.Append(new InStep);
  int failed = RUN_ALL_TESTS();
  MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  const std::string all_claims = claims_of_all_ranks();
  MPI_Finalize();

  const std::string faults = reads_report ? faults_of_report(report, all_claims) : "";
  std::fputs(faults.c_str(), stderr);
  return failed != 0 || !faults.empty() ? EXIT_FAILURE : EXIT_SUCCESS;
}

}  // namespace

int option(std::string_view name, int otherwise) {
  const std::string start = "--" + std::string(name) + "=";
  for (const std::string& argument : command_line) {
    if (argument.starts_with(start)) return std::stoi(argument.substr(start.size()));
  }
  return otherwise;
}

int rank(MPI_Comm comm) {
  int place = 0;
  MPI_Comm_rank(comm, &place);
  return place;
}

int ranks(MPI_Comm comm) {
  int size = 0;
  MPI_Comm_size(comm, &size);
  return size;
}

MPI_Datatype type_of(Kind kind) {
  if (kind == Kind::i32) return MPI_INT32_T;
  if (kind == Kind::f32) return MPI_FLOAT;
  return width_of(kind) == 1 ? MPI_BYTE : MPI_DOUBLE;
}

int count_in(const MPI_Status& status, MPI_Datatype type) {
  int count = 0;
  MPI_Get_count(&status, type, &count);
  return count;
}

int class_of(int error) {
  int error_class = 0;
  MPI_Error_class(error, &error_class);
  return error_class;
}

int64_t resident_bytes() { return status_bytes("VmRSS:"); }
int64_t peak_resident_bytes() { return status_bytes("VmHWM:"); }
void forget_peak() { std::ofstream("/proc/self/clear_refs") << 5; }

testing::AssertionResult Array::holds(uint64_t seed, int length) const {
  const Data sent = field(kind, seed, length);
  const std::string fault = difference(kind, sent, std::span(bytes).first(sent.size()));
  if (!fault.empty()) return testing::AssertionFailure() << fault;
  const auto rest = std::span(bytes).subspan(sent.size());
  if (std::ranges::count(rest, kUntouched) == std::ssize(rest)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "bytes after the message were written";
}

}  // namespace sluice::test

int main(int argc, char** argv) {
  using namespace sluice::test;
  testing::InitGoogleTest(&argc, argv);
  command_line.assign(argv + 1, argv + argc);
  const int wanted = option("threads", 1) > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  return run_tests();
}
