#include "osu-bench/harness/benchmark.h"

namespace {

void gather(osu::Round& round) {
  MPI_Gather(round.outbox(), round.count, round.type, round.inbox(), round.count, round.type, 0,
             MPI_COMM_WORLD);
}

void check(osu::Round& round) {
  if (round.rank != 0) return;
  for (int sender = 0; sender < round.ranks; ++sender) round.expect(sender, sender);
}

}  // namespace

int main(int argc, char** argv) {
  return osu::run(
      {"Gather Latency", osu::Kind::collective, osu::Parts::one_per_rank, gather, check}, argc,
      argv);
}
