// Shields the engine's arithmetic from the program's floating-point settings, and the reverse.
#pragma once

#include <cfenv>
#include <cstdint>

namespace sluice {

// While it lives: round to nearest, no flush to zero, no traps. Afterwards the program has its
// modes and sticky flags back.
class DefaultFpEnvironment {
 public:
  DefaultFpEnvironment(const DefaultFpEnvironment&) = delete;
  DefaultFpEnvironment& operator=(const DefaultFpEnvironment&) = delete;

#if defined(__x86_64__)
  // <cfenv> would also save the x87 state, which costs ten times as much and is never used here.
  DefaultFpEnvironment() {
    asm volatile("stmxcsr %0" : "=m"(saved_) : : "memory");
    const uint32_t wanted = kAllMasked | (saved_ & kFlags);
    if (wanted != saved_) asm volatile("ldmxcsr %0" : : "m"(wanted) : "memory");
  }
  ~DefaultFpEnvironment() { asm volatile("ldmxcsr %0" : : "m"(saved_) : "memory"); }
#else
  DefaultFpEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFpEnvironment() { std::fesetenv(&saved_); }
#endif

 private:
#if defined(__x86_64__)
  static constexpr uint32_t kAllMasked = 0x1f80;
  static constexpr uint32_t kFlags = 0x3f;
  uint32_t saved_ = 0;
#else
  std::fenv_t saved_{};
#endif
};

// Compilers move arithmetic across a change of environment, but not out of a call.
template <class Work>
[[gnu::noinline]] auto call_opaquely(Work& work) {
  asm volatile("" : : "r"(&work) : "memory");
  return work();
}

template <class Work>
auto in_default_fp_environment(Work work) {
  const DefaultFpEnvironment environment;
  return call_opaquely(work);
}

}  // namespace sluice
