// A benchmark says what one round does and what should arrive. The harness does the rest.
#pragma once

#include "osu-bench/harness/options.h"
#include "osu-bench/harness/round.h"

namespace osu {

// How many messages the larger of a rank's two buffers holds.
enum class Parts { one, two, one_per_rank, window };

struct Benchmark {
  const char* title;
  Kind kind;
  Parts parts;
  void (*run)(Round&);                            // timed
  void (*check)(Round&);                          // calls Round::expect for what this rank received
  void (*clean_up)(Round&, bool last) = nullptr;  // after each round; `last` of the whole run
  bool sums = false;
  void (*prepare)(Round&) = nullptr;  // before each round, untimed
};

// All of main(), from MPI_Init to MPI_Finalize.
int run(const Benchmark& benchmark, int argc, char** argv);

}  // namespace osu
