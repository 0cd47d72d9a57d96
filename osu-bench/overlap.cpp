// What happens while two ranks are outside MPI: how far a message gets (osu_overlap), and how much
// CPU they use when none is under way (osu_idle, a link to it).
#include <chrono>
#include <ctime>
#include <string_view>
#include <thread>

#include "osu-bench/harness/benchmark.h"

namespace {

// Not MPI_Wtime, in which a library could make progress.
double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void post(osu::Round& round, int part) {
  MPI_Request* request = round.requests.data();
  if (round.rank == 0) {
    MPI_Isend(round.outbox(part), round.count, round.type, 1, 0, MPI_COMM_WORLD, request);
  } else {
    MPI_Irecv(round.inbox(part), round.count, round.type, 0, 0, MPI_COMM_WORLD, request);
  }
}

void stay_away(double seconds, bool computes) {
  const double end = now() + seconds;
  if (!computes) std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  while (now() < end) {
  }
}

// Into a part of its own, so that the check cannot take it for the timed one.
void transfer_alone(osu::Round& round) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = now();
  post(round, 1);
  MPI_Wait(round.requests.data(), MPI_STATUS_IGNORE);
  double seconds = now() - start;
  MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  round.laps[osu::kAlone].push_back(seconds);
}

void transfer_while_away(osu::Round& round) {
  const double start = now();
  post(round, 0);
  const double posted = now();
  const double alone = round.laps[osu::kAlone].back();
  stay_away(round.options.away_seconds.value_or(2 * alone), round.options.computes);
  const double back = now();
  MPI_Wait(round.requests.data(), MPI_STATUS_IGNORE);
  round.laps[osu::kWaiting].push_back(now() - back);
  round.laps[osu::kPosting].push_back(posted - start);
  round.laps[osu::kAway].push_back(back - posted);
}

void idle(osu::Round& round) {
  const double start = now();
  const std::clock_t used = std::clock();  // by all threads
  stay_away(round.options.away_seconds.value_or(2), round.options.computes);
  round.laps[osu::kCpu].push_back(static_cast<double>(std::clock() - used) / CLOCKS_PER_SEC);
  round.laps[osu::kAway].push_back(now() - start);
}

void check_first(osu::Round& round) {
  if (round.rank == 1) round.expect(1, 0, 1);
}

void check_both(osu::Round& round) {
  check_first(round);
  if (round.rank == 1) round.expect(0, 0);
}

}  // namespace

int main(int argc, char** argv) {
  using osu::Kind;
  osu::Benchmark benchmark =
      std::string_view(argv[0]).ends_with("idle")
          ? osu::Benchmark{"Idle", Kind::idle, osu::Parts::two, idle, check_first}
          : osu::Benchmark{"Overlap", Kind::overlap, osu::Parts::two, transfer_while_away,
                           check_both};
  benchmark.prepare = transfer_alone;
  return osu::run(benchmark, argc, argv);
}
