// Chooses a collective's path. All ranks must take the same one, so the choice rests only on what
// they all know: the size, the hosts, the settings, and an occasional vote. Needs the Turn.
#pragma once

#include <optional>
#include <variant>

#include "pmpi/coll/call.h"
#include "pmpi/report.h"

namespace sluice::pmpi {

// Gives the call its team, or says why the call must go to MPI whatever its size. Only a blocking
// call may communicate for that.
std::optional<report::Skip> join_team(Call& call, MPI_Comm comm, bool blocking);

// For a blocking call of which every rank knows the size, `bytes` a part. May hold a vote.
std::variant<Algorithm, report::Skip> choose_path(Call& call, Collective collective,
                                                  uint64_t bytes);

}  // namespace sluice::pmpi
