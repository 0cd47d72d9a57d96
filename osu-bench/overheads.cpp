// Times the calls that Sluice must not slow down, on two ranks or more. Each figure is the best of
// many short rounds, since noise only ever adds.
#include <fmt/core.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <vector>

namespace {

template <class Call>
double best_nanoseconds(Call call) {
  constexpr int kCalls = 200;
  double best = 1;
  const double end = MPI_Wtime() + 0.2;
  for (int more = 1; more != 0; MPI_Bcast(&more, 1, MPI_INT, 0, MPI_COMM_WORLD)) {
    const double start = MPI_Wtime();
    for (int i = 0; i < kCalls; ++i) call();
    best = std::min(best, (MPI_Wtime() - start) / kCalls);
    more = MPI_Wtime() < end ? 1 : 0;
  }
  return best * 1e9;
}

// Per call: one way is a send and a receive.
double ping_pong(int rank) {
  double value = 0;
  return best_nanoseconds([&] {
           if (rank == 0) MPI_Send(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD);
           if (rank <= 1)
             MPI_Recv(&value, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
           if (rank == 1) MPI_Send(&value, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
         }) /
         4;
}

double idle_testany() {
  constexpr int kValues = 1024;
  std::array<MPI_Request, 2> requests{};
  std::vector<double> room(requests.size() * kValues);
  for (size_t i = 0; i < requests.size(); ++i) {
    MPI_Irecv(&room[i * kValues], kValues, MPI_DOUBLE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD,
              &requests[i]);
  }
  const double nanoseconds = best_nanoseconds([&] {
    int index = 0;
    int flag = 0;
    MPI_Testany(requests.size(), requests.data(), &index, &flag, MPI_STATUS_IGNORE);
  });
  for (MPI_Request& request : requests) MPI_Cancel(&request);
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  return nanoseconds;
}

double small_allreduce() {
  double value = 0;
  return best_nanoseconds(
      [&] { MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); });
}

double small_alltoallv(int ranks) {
  const std::vector<int> counts(ranks, 1);
  std::vector<int> places(ranks);
  for (int rank = 0; rank < ranks; ++rank) places[rank] = rank;
  const std::vector<double> out(ranks);
  std::vector<double> in(ranks);
  return best_nanoseconds([&] {
    MPI_Alltoallv(out.data(), counts.data(), places.data(), MPI_DOUBLE, in.data(), counts.data(),
                  places.data(), MPI_DOUBLE, MPI_COMM_WORLD);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const auto start = std::chrono::steady_clock::now();
  MPI_Init(&argc, &argv);
  const std::chrono::duration<double, std::milli> init = std::chrono::steady_clock::now() - start;
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks < 2) {
    fmt::print(stderr, "osu_overheads needs two ranks or more\n");
    MPI_Finalize();
    return 2;
  }
  const auto show = [rank](const char* what, double amount) {
    if (rank == 0) fmt::print("{}: {:.1f}\n", what, amount);
  };
  show("MPI_Init, ms", init.count());
  show("A call in an 8-byte ping-pong, ns", ping_pong(rank));
  show("An idle Testany, ns", idle_testany());
  show("An 8-byte Allreduce, ns", small_allreduce());
  show("An 8-byte Alltoallv, ns", small_alltoallv(ranks));
  MPI_Finalize();
}
