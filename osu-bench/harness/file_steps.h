// What the file benchmarks do. Each rank has one part of the file.
#pragma once

#include "osu-bench/harness/round.h"

namespace osu {

void write_file(Round& round);
void read_next_ranks_part(Round& round);
void expect_next_ranks_part(Round& round);
void delete_file(Round& round, bool last);

}  // namespace osu
