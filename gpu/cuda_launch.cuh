// Makes a CUDA kernel of a job's run(), for each file that holds kernels.
#pragma once

#include <cuda_runtime.h>

#include "config/error.h"
#include "gpu/jobs.h"
#include "gpu/runtime.h"

namespace sluice::gpu::runtime {

// A job with smaller blocks has more registers for each thread.
// clang-format off
template <class Job>
constexpr u32 kThreadsOf = kMostWarps * kLanes;
template <class Job>
  requires(Job::kMostThreads > 0)
constexpr u32 kThreadsOf<Job> = Job::kMostThreads;
// clang-format on

template <class Job>
__global__ void __launch_bounds__(kThreadsOf<Job>) kernel(const __grid_constant__ Job job) {
  run(job);
}

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw Error(Cause::device,
              std::string("CUDA cannot ") + doing + ": " + cudaGetErrorString(status));
}

inline cudaStream_t native(Stream stream) { return static_cast<cudaStream_t>(stream); }

// Loads the kernel for the GPU in use, and lets it have all shared memory.
template <class Job>
void prepare(const Properties& properties) {
  check(cudaFuncSetAttribute(kernel<Job>, cudaFuncAttributeMaxDynamicSharedMemorySize,
                             static_cast<int>(properties.shared_bytes_per_block)),
        "load the kernels");
}

template <class Job>
void launch(const Job& job, Shape shape, Stream stream) {
  void* arguments[] = {const_cast<Job*>(&job)};
  check(cudaLaunchKernel(kernel<Job>, shape.blocks, shape.warps * kLanes, arguments,
                         shape.shared_bytes, native(stream)),
        "launch a kernel");
}

}  // namespace sluice::gpu::runtime
