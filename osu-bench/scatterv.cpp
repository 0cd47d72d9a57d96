#include "osu-bench/harness/benchmark.h"

namespace {

void scatterv(osu::Round& round) {
  MPI_Scatterv(round.outbox(), round.counts.data(), round.displacements.data(), round.type,
               round.inbox(), round.count, round.type, 0, MPI_COMM_WORLD);
}

void check(osu::Round& round) { round.expect(0, 0, round.rank); }

}  // namespace

int main(int argc, char** argv) {
  return osu::run(
      {"Scatterv Latency", osu::Kind::collective, osu::Parts::one_per_rank, scatterv, check}, argc,
      argv);
}
