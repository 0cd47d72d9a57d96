// Finds CUDA at run time. Nothing here loads or starts it for a program that does not use it.
#pragma once

#include "config/error.h"
#include "engine/fp_environment.h"
#include "engine/gpu.h"

namespace sluice {

// Whether the process has loaded CUDA's driver.
bool cuda_is_loaded();

// Unless the process has loaded CUDA's driver, this only checks that it still has not.
Place place_of(const void* pointer);

// Loads the plugin at the first call. Throws an Error that says why it is absent.
const Gpu& cuda_plugin();

// Reports that the CPU takes over from a device, once for the process.
void warn_of_handover(const Error& failure);

// Runs `work` on the plugin, in the default FP environment. None, after a warning, if the GPU
// failed.
template <class Work>
auto try_gpu(Work work) -> std::optional<decltype(work(cuda_plugin()))> {
  const Gpu& gpu = cuda_plugin();
  try {
    return in_default_fp_environment([&] { return work(gpu); });
  } catch (const Error& failure) {
    warn_of_handover(failure);
    return std::nullopt;
  }
}

}  // namespace sluice
