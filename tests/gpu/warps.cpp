// Runs a kernel on the host. Each thread of a block is a coroutine, which runs until it meets its
// warp or its block; lanes that disagree on where they meet end the process.
#include "tests/gpu/warps.h"

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>
#include <vector>

namespace sluice::gpu::emulation {

Position position;

namespace {

constexpr size_t kStackBytes = (size_t{32} << 10) + 64;  // stacks must not share cache sets

enum class Stop : u8 { warp, block, end };

// swapcontext() makes a system call, so it only starts a coroutine.
struct Coroutine {
  std::jmp_buf resume{};
  Stop stop = Stop::end;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};  // NOLINT(*-avoid-c-arrays): not zeroed
};

std::jmp_buf scheduler;
Coroutine* running = nullptr;
const std::function<void()>* kernel = nullptr;
std::array<u32, kLanes> brought, exchanged;
bool vote = false;
bool last_vote = false;

[[noreturn]] void fail(const char* why) {
  (void)std::fprintf(stderr, "emulated GPU: %s\n", why);
  std::abort();
}

[[gnu::noinline]] void stop_at(Stop stop) {
  running->stop = stop;
  if (_setjmp(running->resume) == 0) _longjmp(scheduler, 1);
}

[[gnu::noinline]] void resume(Coroutine& coroutine) {
  running = &coroutine;
  if (_setjmp(scheduler) == 0) _longjmp(coroutine.resume, 1);
}

void run_kernels() {
  for (;; (*kernel)()) stop_at(Stop::end);
}

[[gnu::noinline]] void start(Coroutine& coroutine) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {coroutine.stack.get(), 0, kStackBytes};
  makecontext(&context, run_kernels, 0);
  running = &coroutine;
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

Coroutine& coroutine_of(u32 thread) {
  static std::array<std::unique_ptr<Coroutine>, kLanes * kLanes> all;
  if (!all[thread]) start(*(all[thread] = std::make_unique<Coroutine>()));
  return *all[thread];
}

// Until the warp meets its block or ends. Lanes take turns in both orders, to show up races.
Stop run_warp(u32 warp) {
  static u32 order = 0;
  for (;;) {
    order ^= kLanes - 1;
    u32 stops = 0;
    for (u32 turn = 0; turn < kLanes; ++turn) {
      position.thread = warp * kLanes + (turn ^ order);
      resume(coroutine_of(position.thread));
      stops |= 1U << static_cast<u32>(running->stop);
    }
    if (!std::has_single_bit(stops)) fail("the lanes of a warp went different ways");
    if (running->stop != Stop::warp) return running->stop;
    exchanged = brought;
  }
}

void run_block(u32 warps) {
  for (u32 phase = 0;; ++phase) {
    u32 ended = 0;
    for (u32 turn = 0; turn < warps; ++turn) {
      if (run_warp(phase % 2 == 0 ? turn : warps - 1 - turn) == Stop::end) ++ended;
    }
    if (ended == warps) return;
    if (ended != 0) fail("some warps of a block missed a barrier");
    last_vote = std::exchange(vote, false);
  }
}

}  // namespace

const u32* exchange(u32 value) {
  brought[position.thread % kLanes] = value;
  stop_at(Stop::warp);
  return exchanged.data();
}

bool meet_block(bool value) {
  vote |= value;
  stop_at(Stop::block);
  return last_vote;
}

void deadlock() { fail("a block waits for one that comes after it"); }

void run_grid(runtime::Shape shape, const std::function<void()>& body) {
  kernel = &body;
  for (u32 block = 0; block < shape.blocks; ++block) {
    std::vector<u8> shared(shape.shared_bytes, 0xa5);
    position = {0, shape.warps * kLanes, block, shape.blocks, shared.data()};
    run_block(shape.warps);
  }
}

}  // namespace sluice::gpu::emulation
