// A ping-pong between two ranks. Each sends its own values, so nothing is rounded twice.
#include "osu-bench/harness/benchmark.h"

namespace {

void ping_pong(osu::Round& round) {
  const int peer = 1 - round.rank;
  if (round.rank == 0) MPI_Send(round.outbox(), round.count, round.type, peer, 0, MPI_COMM_WORLD);
  MPI_Recv(round.inbox(), round.count, round.type, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (round.rank == 1) MPI_Send(round.outbox(), round.count, round.type, peer, 0, MPI_COMM_WORLD);
}

void check(osu::Round& round) { round.expect(0, 1 - round.rank); }

}  // namespace

int main(int argc, char** argv) {
  return osu::run({"Latency", osu::Kind::latency, osu::Parts::one, ping_pong, check}, argc, argv);
}
