// All ranks create one file, write a part each, sync and close it.
#include "osu-bench/harness/benchmark.h"
#include "osu-bench/harness/file_steps.h"

int main(int argc, char** argv) {
  const auto check = [](osu::Round& round) {
    osu::read_next_ranks_part(round);
    osu::expect_next_ranks_part(round);
  };
  return osu::run({"File Write Latency", osu::Kind::file, osu::Parts::one, osu::write_file, check,
                   osu::delete_file},
                  argc, argv);
}
