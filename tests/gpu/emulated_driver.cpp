// The calls of CUDA's driver that the benchmarks make, on the emulated GPU.
#include "gpu/runtime.h"

namespace runtime = sluice::gpu::runtime;

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

int cuInit(unsigned /*flags*/) { return 0; }
int cuCtxSetCurrent(void* /*context*/) { return 0; }
int cuCtxSynchronize() { return 0; }
int cuDevicePrimaryCtxRetain(void** /*context*/, int /*gpu*/) { return 0; }

int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}

int cuDeviceGet(int* gpu, int ordinal) {
  *gpu = ordinal;
  return 0;
}

int cuMemAlloc_v2(void** memory, size_t bytes) {
  *memory = runtime::allocate(bytes, false);
  return 0;
}

int cuMemFree_v2(void* memory) {
  runtime::release(memory, false);
  return 0;
}

int cuMemcpy(void* to, const void* from, size_t bytes) {
  runtime::copy(from, bytes, to, nullptr);
  return 0;
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
