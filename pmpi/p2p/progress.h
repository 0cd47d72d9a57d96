// Keeps operations moving while the program is in some other MPI call.
#pragma once

#include <atomic>

#include "pmpi/p2p/operation.h"
#include "pmpi/turn.h"

// Nonzero while a native call that can block must first call sluice_before_blocking(). Both are
// used from assembly.
extern "C" {
extern std::atomic<int> sluice_blocking_needs_care;

// MPI cannot move data that we have not given it, so this gives it all. Needs no Turn.
void sluice_before_blocking();
}

namespace sluice::pmpi::progress {

// Collective.
void start();

// Polls `operation` from now on, and keeps it alive, until it has retired.
void enlist(const OperationPtr& operation);

// The same for a nonblocking call, after which a progress thread may work on it too.
void leave(const OperationPtr& operation);

// For a request that the program has freed, and of whose end it can only learn indirectly.
void enlist_freed(const OperationPtr& operation);

// Finishes the freed receives that have been matched.
void settle_freed();

// The Turn of a call that completes something. The program may take that as the sign that an
// earlier, freed receive is complete too, so what has arrived for those is decoded at its end.
class CompletionTurn : Turn {
 public:
  ~CompletionTurn();
};

// Polls a few of them.
void step();

// While one exists, step() does nothing.
class Pause {
 public:
  Pause() { ++depth_; }
  ~Pause() { --depth_; }
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;

  static bool now() { return depth_ > 0; }

 private:
  static inline int depth_ = 0;
};

// Whether any needs polling. Needs no Turn.
bool busy();

// Polls until every rank has come here and no message is half received. Collective.
void finish();

inline void before_blocking() {
  if (sluice_blocking_needs_care.load(std::memory_order_relaxed) != 0) sluice_before_blocking();
}

// Makes a native call that can block, from a caller that has the Turn.
template <class Call>
int block_in(Call call) {
  before_blocking();
  return Turn::outside(call);
}

template <class Condition>
void until(Condition condition) {
  while (!condition()) {
    step();
    Turn::pass();
  }
}

inline void wait(Operation& operation) {
  operation.attend();
  until([&] { return operation.poll(); });
}

// Waits, and then looks after whatever the operation has left to do.
inline int complete(const OperationPtr& operation, MPI_Status* status) {
  wait(*operation);
  enlist(operation);
  return operation->finish(status);
}

}  // namespace sluice::pmpi::progress
