// Windows of nonblocking messages: osu_bw, and through links to it osu_bibw and osu_mbw_mr.
#include <string_view>

#include "osu-bench/harness/benchmark.h"

namespace {

void post_sends(osu::Round& round, int peer, MPI_Request* requests) {
  for (int i = 0; i < round.options.window; ++i) {
    MPI_Isend(round.outbox(i), round.count, round.type, peer, 0, MPI_COMM_WORLD, &requests[i]);
  }
}

void post_receives(osu::Round& round, int peer, MPI_Request* requests) {
  for (int i = 0; i < round.options.window; ++i) {
    MPI_Irecv(round.inbox(i), round.count, round.type, peer, 0, MPI_COMM_WORLD, &requests[i]);
  }
}

// The lower rank of each pair sends, and the higher one says when it has all.
void send_window(osu::Round& round) {
  const int peer = round.partner();
  if (peer == MPI_PROC_NULL) return;
  const bool sends = round.rank < peer;
  (sends ? post_sends : post_receives)(round, peer, round.requests.data());
  MPI_Waitall(round.options.window, round.requests.data(), MPI_STATUSES_IGNORE);
  if (sends) {
    MPI_Recv(nullptr, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else {
    MPI_Send(nullptr, 0, MPI_BYTE, peer, 1, MPI_COMM_WORLD);
  }
}

void swap_windows(osu::Round& round) {
  const int window = round.options.window;
  round.requests.resize(size_t{2} * window);
  post_receives(round, round.partner(), round.requests.data());
  post_sends(round, round.partner(), &round.requests[window]);
  MPI_Waitall(2 * window, round.requests.data(), MPI_STATUSES_IGNORE);
}

void check_window(osu::Round& round) {
  for (int i = 0; i < round.options.window; ++i) round.expect(i, round.partner(), i);
}

void check_receivers(osu::Round& round) {
  if (round.partner() != MPI_PROC_NULL && round.partner() < round.rank) check_window(round);
}

osu::Benchmark benchmark_named(std::string_view program) {
  using osu::Kind;
  constexpr osu::Parts kParts = osu::Parts::window;
  if (program.ends_with("bibw")) {
    return {"Bi-Directional Bandwidth", Kind::both_ways, kParts, swap_windows, check_window};
  }
  if (program.ends_with("mbw_mr")) {
    return {"Multiple Bandwidth / Message Rate", Kind::pairs, kParts, send_window, check_receivers};
  }
  return {"Bandwidth", Kind::bandwidth, kParts, send_window, check_receivers};
}

}  // namespace

int main(int argc, char** argv) { return osu::run(benchmark_named(argv[0]), argc, argv); }
