// For loops in plain C++ that are written so that compilers vectorise them.
#pragma once

#include "engine/targets.h"

namespace sluice {

#if defined(__x86_64__)
inline bool uses_avx2() { return cpu_target().starts_with("avx"); }

template <class Work>
[[gnu::target("avx2,bmi,bmi2,lzcnt,popcnt"), gnu::flatten, gnu::noinline]] auto with_avx2(
    Work work) {
  return work();
}
#endif

// Compiles `work`, with all that it calls, for each target, and runs it for the one in force.
template <class Work>
auto vectorised(Work work) {
#if defined(__x86_64__)
  if (uses_avx2()) return with_avx2(work);
#endif
  return work();
}

}  // namespace sluice
