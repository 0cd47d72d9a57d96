// Linked into the test programs for MPICH, which has no setting like Open MPI's yield_when_idle. A
// waiting rank would spin through its whole time slice, while the rank it waits for has no core.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>
#include <stddef.h>

enum { kPollsBeforeYield = 64 };

__attribute__((visibility("default"))) unsigned ucp_worker_progress(void* worker) {
  static _Thread_local unsigned (*next)(void*);
  static _Thread_local unsigned empty_polls;
  if (next == NULL) *(void**)&next = dlsym(RTLD_NEXT, "ucp_worker_progress");
  const unsigned events = next(worker);
  empty_polls = events == 0 ? empty_polls + 1 : 0;
  if (events == 0 && empty_polls % kPollsBeforeYield == 0) sched_yield();
  return events;
}
