#include "pmpi/p2p/progress.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "pmpi/p2p/announcements.h"
#include "pmpi/p2p/progress_thread.h"

std::atomic<int> sluice_blocking_needs_care = 0;

namespace sluice::pmpi::progress {
namespace {

constexpr size_t kPolledPerStep = 8;
constexpr unsigned kStepsPerProbe = 4;
constexpr unsigned kStepsPerIdlePoll = 8;  // testing an unmatched receive costs a system call

struct Queues {
  std::deque<OperationPtr> moving;
  std::deque<OperationPtr> waiting;  // for a native request alone
  std::vector<OperationPtr> freed;
  size_t size_when_pruned = 0;
  unsigned steps = 0;
};

Queues& queues = *new Queues;
std::atomic<bool> any_enlisted = false;
std::atomic<bool> any_held = false;

// A thread that sits in a native call would move another thread's data in plain MPI. So data is
// held back only until a second thread has been seen.
std::atomic<bool> several_threads = false;

void note_thread() {
  static std::atomic<int> threads = 0;
  static thread_local bool noted = false;
  if (!std::exchange(noted, true) && ++threads > 1) several_threads = true;
}

void set_held(bool held) {
  any_held = held;
  sluice_blocking_needs_care = held || job.threaded ? 1 : 0;
}

void update_flags() {
  const bool any = !queues.moving.empty() || !queues.waiting.empty();
  any_enlisted.store(any, std::memory_order_relaxed);
  if (queues.moving.empty() && any_held.load(std::memory_order_relaxed)) set_held(false);
}

void file(OperationPtr operation) {
  if (operation->retired()) return;
  (operation->awaited() != nullptr ? queues.waiting : queues.moving)
      .push_back(std::move(operation));
}

// It stays in its queue while it is polled, where a nested call can still release its data.
void poll_front(std::deque<OperationPtr>& queue) {
  while (!queue.empty() && queue.front()->retired()) queue.pop_front();
  if (queue.empty()) return;
  OperationPtr operation = queue.front();
  operation->poll();
  if (queue.empty() || queue.front() != operation) return;
  queue.pop_front();
  file(std::move(operation));
}

// Operations that retire in their own Wait are otherwise only dropped from the front.
void prune() {
  const auto size = [] { return queues.moving.size() + queues.waiting.size(); };
  if (size() < 2 * queues.size_when_pruned + 8) return;
  const auto retired = [](const OperationPtr& operation) { return operation->retired(); };
  std::erase_if(queues.moving, retired);
  std::erase_if(queues.waiting, retired);
  std::erase_if(queues.freed, retired);
  queues.size_when_pruned = size();
}

// Polling UCX or libfabric does not move the program's plain messages, on which the peer that we
// wait for may depend. A probe does, and also yields the core where MPI would.
void keep_mpi_moving() {
  static unsigned steps = 0;
  if (!job.transport || !job.transport->independent() || ++steps % kStepsPerProbe != 0) return;
  int found = 0;
  PMPI_Iprobe(MPI_ANY_SOURCE, job.largest_tag, job.own_comm, &found, MPI_STATUS_IGNORE);
}

void release_held() {
  const std::vector<OperationPtr> all(queues.moving.begin(), queues.moving.end());
  for (const OperationPtr& operation : all) operation->release();
  set_held(false);
}

}  // namespace

void start() {
  set_held(false);
  if (job.frames_possible) progress_thread::start();
}

void enlist(const OperationPtr& operation) {
  if (operation->retired()) return;
  prune();
  file(operation);
  update_flags();
  if (!operation->holds_data()) return;
  if (!any_held.load(std::memory_order_relaxed)) set_held(true);
  note_thread();
  if (job.threaded && several_threads) release_held();
}

void leave(const OperationPtr& operation) {
  enlist(operation);
  progress_thread::share(operation);
}

void enlist_freed(const OperationPtr& operation) {
  if (operation->retired()) return;
  enlist(operation);
  if (operation->delivers()) queues.freed.push_back(operation);
}

void settle_freed() {
  for (const OperationPtr& operation : std::vector(queues.freed)) {
    operation->poll();
    if (operation->receiving()) wait(*operation);
  }
}

CompletionTurn::~CompletionTurn() {
  if (queues.freed.empty() || Pause::now()) return;
  guarded([] {
    for (const OperationPtr& operation : std::vector(queues.freed)) operation->poll();
  });
  std::erase_if(queues.freed, [](const OperationPtr& operation) { return operation->retired(); });
}

void step() {
  keep_mpi_moving();
  if (announcements::storing()) announcements::store();  // the thread cannot, during our Turn
  if (!busy() || Pause::now()) return;
  for (size_t left = std::min(queues.moving.size(), kPolledPerStep); left > 0; --left) {
    poll_front(queues.moving);
  }
  if (++queues.steps % kStepsPerIdlePoll == 0) poll_front(queues.waiting);
  while (!queues.waiting.empty() && queues.waiting.front()->retired()) queues.waiting.pop_front();
  update_flags();
}

bool busy() { return any_enlisted.load(std::memory_order_relaxed); }

void finish() {
  progress_thread::stop();
  const Turn turn;
  release_held();
  MPI_Request barrier = MPI_REQUEST_NULL;
  PMPI_Ibarrier(job.own_comm, &barrier);
  until([&] {
    int done = 0;
    PMPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
  for (const auto& queue : {queues.moving, queues.waiting}) {
    for (const OperationPtr& operation : queue) {
      operation->poll();
      if (operation->receiving()) wait(*operation);
    }
  }
  job.transport->drain();
  // What is left was never matched. MPI may still point at its memory, so it is not freed.
  for (size_t left = queues.moving.size(); left > 0; --left) poll_front(queues.moving);
}

}  // namespace sluice::pmpi::progress

void sluice_before_blocking() {
  using namespace sluice::pmpi;
  progress::note_thread();
  if (!progress::any_held) return;
  const Turn turn;
  guarded(progress::release_held);
}
