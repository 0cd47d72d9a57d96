#include "pmpi/p2p/progress_thread.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <list>
#include <system_error>
#include <thread>

#include "config/blocked_signals.h"
#include "pmpi/p2p/announcements.h"
#include "pmpi/turn.h"
#include "transports/topology.h"

namespace sluice::pmpi::progress_thread {
namespace {

using namespace std::chrono_literals;
using Alone = Operation::Alone;

// While the program is in one of our calls it does the work itself, and the thread only looks in.
constexpr std::chrono::microseconds kShortestNap = 20us;
constexpr std::chrono::microseconds kLongestNap = 1ms;
constexpr std::chrono::microseconds kLongestSleep = 100ms;

struct Shared {
  // Weak, because the end of an operation can call MPI. Needs the Turn.
  std::list<std::weak_ptr<Operation>> operations;
  std::atomic<uint32_t> rings = 0;
  std::atomic<bool> stopping = false;
  std::thread thread;
};

Shared& shared = *new Shared;

void ring() {
  ++shared.rings;
  shared.rings.notify_one();
  job.transport->wake();
}

// Gives each operation a batch's worth of work, or fewer of them if the program wants the Turn.
Alone work_round() {
  announcements::collect();
  bool worked = false;
  for (auto at = shared.operations.begin(); at != shared.operations.end();) {
    const OperationPtr operation = at->lock();
    const Alone result = operation ? operation->work_alone() : Alone::finished;
    at = result == Alone::finished ? shared.operations.erase(at) : std::next(at);
    worked = worked || result == Alone::worked;
    if (worked && Turn::wanted()) return Alone::worked;
  }
  announcements::admit();
  if (announcements::store() || worked) return Alone::worked;
  return shared.operations.empty() && !announcements::storing() ? Alone::finished : Alone::waiting;
}

void serve() {
  std::chrono::microseconds nap = kShortestNap;
  for (uint32_t rings = shared.rings; !shared.stopping; rings = shared.rings) {
    const std::optional<Alone> result = Turn::if_free(work_round);
    if (!result) std::this_thread::sleep_for(nap);
    nap = result ? kShortestNap : std::min(2 * nap, kLongestNap);
    if (result == Alone::waiting) job.transport->sleep(kLongestSleep);
    if (result == Alone::finished) shared.rings.wait(rings);
  }
}

void run(const Cpus& core) {
  pthread_setname_np(pthread_self(), "sluice-progress");
  if (core.any()) bind_this_thread(core);
  try {
    serve();
  } catch (const std::exception& error) {
    // The program may never call us again, and MPI_Abort is not ours to call. The launcher ends
    // the other ranks.
    warn(error.what());
    std::_Exit(EXIT_FAILURE);
  }
}

// A thread inherits its mask, so there is no moment at which it could take the program's signals.
void launch(const Cpus& core) {
  const BlockedSignals blocked;
  job.takes_turns = true;
  try {
    shared.thread = std::thread(run, core);
  } catch (const std::system_error& error) {
    warn(std::string("going on without a progress thread: ") + error.what());
  }
}

}  // namespace

void start() {
  const ProgressThread wish = settings().progress;
  if (!job.transport->independent()) {
    if (wish == ProgressThread::on && job.rank == 0) {
      warn("SLUICE_PROGRESS=on has no effect: the thread needs SLUICE_TRANSPORT=ucx or ofi");
    }
    return;
  }
  const Cpus core = find_spare_core(job.own_comm, job.network_card);
  if (wish == ProgressThread::on || (wish == ProgressThread::automatic && core.any())) launch(core);
  int any = running() ? 1 : 0;
  PMPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, job.own_comm);
  job.announces = any != 0;
}

void stop() {
  if (!running()) return;
  shared.stopping = true;
  ring();
  shared.thread.join();
}

bool running() { return shared.thread.joinable(); }

void share(const OperationPtr& operation) {
  if (!running() || !operation->prepare_to_work_alone()) return;
  // A program that is always in our calls leaves the thread no time to drop these.
  while (!shared.operations.empty() && shared.operations.front().expired()) {
    shared.operations.pop_front();
  }
  shared.operations.push_back(operation);
  ring();
}

}  // namespace sluice::pmpi::progress_thread
