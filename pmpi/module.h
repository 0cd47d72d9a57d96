#pragma once

namespace sluice::pmpi {

// Routes the `message` and `collective` calls of the call table to their wrappers, or straight to
// the MPI library, which costs the program nothing.
void intercept_traffic(bool on);

}  // namespace sluice::pmpi
