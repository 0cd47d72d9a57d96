// Times the calls that a preloaded library must not slow down, on two ranks. Each alternates with
// the MPI library's own function in the same process, so that a noisy machine affects both alike.
#include <dlfcn.h>
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <random>
#include <string_view>
#include <vector>

namespace {

struct Calls {
  decltype(&MPI_Send) send = MPI_Send;
  decltype(&MPI_Recv) recv = MPI_Recv;
  decltype(&MPI_Sendrecv) sendrecv = MPI_Sendrecv;
  decltype(&MPI_Isend) isend = MPI_Isend;
  decltype(&MPI_Irecv) irecv = MPI_Irecv;
  decltype(&MPI_Waitall) waitall = MPI_Waitall;
  decltype(&MPI_Testany) testany = MPI_Testany;
  decltype(&MPI_Allreduce) allreduce = MPI_Allreduce;
  decltype(&MPI_Alltoallv) alltoallv = MPI_Alltoallv;
};

// No profiler defines PMPI_Comm_rank, so it shows where the library is.
Calls library_calls() {
  Dl_info info{};
  dladdr(dlsym(RTLD_NEXT, "PMPI_Comm_rank"), &info);
  void* library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  const auto find = [library]<class Call>(Call& call, const char* name) {
    call = reinterpret_cast<Call>(dlsym(library, name));
  };
  Calls calls;
  find(calls.send, "PMPI_Send");
  find(calls.recv, "PMPI_Recv");
  find(calls.sendrecv, "PMPI_Sendrecv");
  find(calls.isend, "PMPI_Isend");
  find(calls.irecv, "PMPI_Irecv");
  find(calls.waitall, "PMPI_Waitall");
  find(calls.testany, "PMPI_Testany");
  find(calls.allreduce, "PMPI_Allreduce");
  find(calls.alltoallv, "PMPI_Alltoallv");
  return calls;
}

class Comparison {
 public:
  explicit Comparison(int rank) : rank_(rank) {}

  // Prints the median nanoseconds of a call, where `work(side)` makes `calls` of them.
  template <class Work>
  void show(const std::string& what, int calls, int repeats, Work work) const {
    constexpr size_t kRounds = 401;
    std::array<std::array<double, kRounds>, 2> times{};
    std::mt19937 coin(1);  // TCP does some things on every second message
    size_t side = 0;
    for (size_t round = 0; round < 2 * kRounds; ++round) {
      side = round % 2 == 0 ? coin() % 2 : 1 - side;
      const double start = MPI_Wtime();
      for (int i = 0; i < repeats; ++i) work(side);
      times[side][round / 2] = (MPI_Wtime() - start) * 1e9 / (repeats * calls);
    }
    for (auto& series : times) std::ranges::sort(series);
    if (rank_ == 0)
      fmt::print("{}: {:.1f} {:.1f}\n", what, times[0][kRounds / 2], times[1][kRounds / 2]);
  }

  void ping_pong(int bytes) const {
    std::vector<uint32_t> noise(bytes / 4);
    std::ranges::generate(noise, std::mt19937(1));
    show(fmt::format("Send or Recv of {} random bytes", bytes), 4, bytes < 4096 ? 20 : 1,
         [&](size_t side) {
           const auto send = [&] {
             sides_[side].send(noise.data(), bytes / 4, MPI_FLOAT, 1 - rank_, 0, MPI_COMM_WORLD);
           };
           if (rank_ == 0) send();
           sides_[side].recv(noise.data(), bytes / 4, MPI_FLOAT, 1 - rank_, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
           if (rank_ == 1) send();
         });
  }

  void halo_exchanges() const {
    const int peer = 1 - rank_;
    constexpr int kValues = 128;
    const std::array<double, kValues> out{};
    std::array<double, kValues> in{};
    show("Irecv, Isend or Waitall of 1 KiB", 3, 20, [&](size_t side) {
      std::array<MPI_Request, 2> requests{};
      const Calls& calls = sides_[side];
      calls.irecv(in.data(), kValues, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, requests.data());
      calls.isend(out.data(), kValues, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
      calls.waitall(2, requests.data(), MPI_STATUSES_IGNORE);
    });
    show("Sendrecv of 1 KiB", 1, 20, [&](size_t side) {
      sides_[side].sendrecv(out.data(), kValues, MPI_DOUBLE, peer, 0, in.data(), kValues,
                            MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
  }

  void idle_testany() const {
    constexpr int kValues = 1024;
    std::array<MPI_Request, 4> requests{};  // two for each side
    std::vector<double> room(requests.size() * kValues);
    for (size_t i = 0; i < requests.size(); ++i) {
      sides_[i / 2].irecv(&room[i * kValues], kValues, MPI_DOUBLE, MPI_ANY_SOURCE, 1,
                          MPI_COMM_WORLD, &requests[i]);
    }
    show("Idle Testany", 1, 200, [&](size_t side) {
      int index = 0;
      int flag = 0;
      sides_[side].testany(2, &requests[2 * side], &index, &flag, MPI_STATUS_IGNORE);
    });
    for (MPI_Request& request : requests) MPI_Cancel(&request);
    MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  }

  void small_collectives() const {
    const std::array<int, 2> counts = {1, 1};
    const std::array<int, 2> places = {0, 1};
    const std::array<double, 2> out{};
    std::array<double, 2> in{};
    show("Allreduce of 8 bytes", 1, 20, [&](size_t side) {
      sides_[side].allreduce(out.data(), in.data(), 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    });
    show("Alltoallv of 8 bytes", 1, 20, [&](size_t side) {
      sides_[side].alltoallv(out.data(), counts.data(), places.data(), MPI_DOUBLE, in.data(),
                             counts.data(), places.data(), MPI_DOUBLE, MPI_COMM_WORLD);
    });
  }

 private:
  int rank_;
  std::array<Calls, 2> sides_ = {library_calls(), Calls{}};
};

}  // namespace

int main(int argc, char** argv) {
  const auto start = std::chrono::steady_clock::now();
  MPI_Init(&argc, &argv);
  const std::chrono::duration<double, std::milli> init = std::chrono::steady_clock::now() - start;
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks != 2) {
    if (rank == 0) fmt::print(stderr, "osu_overheads needs two ranks\n");
    MPI_Finalize();
    return 2;
  }
  if (rank == 0)
    fmt::print("# MPI_Init took {:.1f} ms\n# ns a call: the library's own, as loaded\n",
               init.count());
  if (argc < 2 || std::string_view(argv[1]) != "--start-only") {
    const Comparison comparison(rank);
    for (const int bytes : {8, 1 << 10, 16 << 10, 256 << 10, 1 << 20}) comparison.ping_pong(bytes);
    comparison.halo_exchanges();
    comparison.idle_testany();
    comparison.small_collectives();
  }
  MPI_Finalize();
}
