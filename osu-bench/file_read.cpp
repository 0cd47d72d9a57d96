// All ranks open one file, read the part that the next rank wrote, and close it.
#include "osu-bench/harness/benchmark.h"
#include "osu-bench/harness/file_steps.h"

int main(int argc, char** argv) {
  return osu::run({.title = "File Read Latency",
                   .kind = osu::Kind::file,
                   .parts = osu::Parts::one,
                   .run = osu::read_next_ranks_part,
                   .check = osu::expect_next_ranks_part,
                   .clean_up = osu::delete_file,
                   .prepare = osu::write_file},
                  argc, argv);
}
