// Codes, sends, receives and decodes while the program computes. It works only between the
// program's Turns, and never calls MPI.
#pragma once

#include "pmpi/p2p/operation.h"

namespace sluice::pmpi::progress_thread {

// Starts it where the settings, the transport and the cores allow. Collective; without the Turn.
void start();
void stop();

bool running();

// Lets it work on an enlisted operation of a nonblocking call, if there is anything to gain.
void share(const OperationPtr& operation);

}  // namespace sluice::pmpi::progress_thread
