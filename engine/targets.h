// The instruction sets that the CPU's kernels are built for. All give the same bytes.
#pragma once

#include <string_view>
#include <vector>

namespace sluice {

// Those that this machine can run, fastest first: of avx512, avx2, neon and scalar.
// avx512 needs GFNI and VBMI2 (Ice Lake, Zen 4); earlier CPUs with AVX-512 take avx2.
std::vector<std::string_view> cpu_targets();

// The one in force: the fastest, unless another was forced.
std::string_view cpu_target();

// Takes effect in all threads. Throws an Error if this machine cannot run `name`.
void force_cpu_target(std::string_view name);

}  // namespace sluice
