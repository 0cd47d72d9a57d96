// Rank 0 sends a window of nonblocking messages, and rank 1 says when it has them all.
#include "osu-bench/harness/benchmark.h"

namespace {

void send_window(osu::Round& round) {
  const int window = round.options.window;
  for (int i = 0; i < window; ++i) {
    MPI_Request* request = &round.requests[i];
    if (round.rank == 0) {
      MPI_Isend(round.outbox(i), round.count, round.type, 1, 0, MPI_COMM_WORLD, request);
    } else {
      MPI_Irecv(round.inbox(i), round.count, round.type, 0, 0, MPI_COMM_WORLD, request);
    }
  }
  MPI_Waitall(window, round.requests.data(), MPI_STATUSES_IGNORE);
  if (round.rank == 0) {
    MPI_Recv(nullptr, 0, MPI_BYTE, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Send(nullptr, 0, MPI_BYTE, 0, 1, MPI_COMM_WORLD);
  }
}

void check(osu::Round& round) {
  if (round.rank == 0) return;
  for (int i = 0; i < round.options.window; ++i) round.expect(i, 0, i);
}

}  // namespace

int main(int argc, char** argv) {
  return osu::run({"Bandwidth", osu::Kind::bandwidth, osu::Parts::window, send_window, check}, argc,
                  argv);
}
