#include "engine/targets.h"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <string>

#include "config/error.h"
#include "engine/pack/kernels.h"

namespace sluice {
namespace {

struct Target {
  std::string_view name;
  bool (*runs)();
  const pack::Kernels& (*kernels)();
};

bool always() { return true; }

#if defined(__x86_64__)
bool has_avx2() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2");
}
bool has_avx512() {
  return has_avx2() && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vbmi") &&
         __builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("gfni");
}
#endif

// clang-format off
constexpr std::array kTargets{
#if defined(__x86_64__)
  Target{"avx512", has_avx512, pack::avx512_kernels},
  Target{"avx2", has_avx2, pack::avx2_kernels},
#elif defined(__aarch64__)
  Target{"neon", always, pack::neon_kernels},
#endif
  Target{"scalar", always, pack::reference_kernels},
};
// clang-format on

std::atomic<const Target*>& current() {
  static std::atomic<const Target*> chosen =
      std::ranges::find_if(kTargets, [](const Target& target) { return target.runs(); });
  return chosen;
}

}  // namespace

std::vector<std::string_view> cpu_targets() {
  std::vector<std::string_view> names;
  for (const Target& target : kTargets) {
    if (target.runs()) names.push_back(target.name);
  }
  return names;
}

std::string_view cpu_target() { return current().load()->name; }

void force_cpu_target(std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::string known;
  for (const Target& target : kTargets) {
    if (!target.runs()) continue;
    if (std::ranges::equal(name, target.name, {}, lower, lower)) {
      current() = &target;
      return;
    }
    known += (known.empty() ? "" : ", ") + std::string(target.name);
  }
  throw Error(Cause::unsupported,
              "this CPU has no target '" + std::string(name) + "'; it runs " + known);
}

const pack::Kernels& pack::kernels() { return current().load()->kernels(); }

}  // namespace sluice
