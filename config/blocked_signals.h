#pragma once

#include <csignal>
#include <initializer_list>

namespace sluice {

// Threads that are started while it lives take none of the program's signals. Those that a thread
// causes by a fault stay open: blocked, they would end the process without the program's handler.
class BlockedSignals {
 public:
  explicit BlockedSignals(std::initializer_list<int> also_open = {}) {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&all, fault);
    for (const int open : also_open) sigdelset(&all, open);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

 private:
  sigset_t before_{};
};

}  // namespace sluice
