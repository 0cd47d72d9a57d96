// The device layer on CUDA.
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include "gpu/cuda_launch.cuh"
#include "gpu/kernels.h"

namespace sluice::gpu::runtime {
namespace {

// The runtime has no way to say that a thread has no GPU yet, or that one was reset.
struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY);
  decltype(&cuCtxGetCurrent) get_context = find<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  decltype(&cuCtxSetCurrent) set_context = find<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  decltype(&cuCtxGetId) context_id = find<decltype(cuCtxGetId)>("cuCtxGetId");

  template <class Function>
  Function* find(const char* name) const {
    if (library == nullptr) throw Error(Cause::device, "no NVIDIA driver (libcuda.so.1) was found");
    void* function = dlsym(library, name);
    if (function == nullptr) throw Error(Cause::device, "the NVIDIA driver is older than CUDA 12");
    return reinterpret_cast<Function*>(function);
  }
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

}  // namespace

std::optional<int> current_gpu() {
  CUcontext context = nullptr;
  if (driver().get_context(&context) != CUDA_SUCCESS || context == nullptr) return std::nullopt;
  int gpu = 0;
  check(cudaGetDevice(&gpu), "find a GPU");
  return gpu;
}

std::vector<std::string> bus_ids() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "find a GPU");  // fails if there is none
  std::vector<std::string> ids;
  for (int gpu = 0; gpu < count; ++gpu) {
    char id[32] = {};
    check(cudaDeviceGetPCIBusId(id, sizeof id, gpu), "locate a GPU");
    ids.emplace_back(id);
  }
  return ids;
}

UseGpu::UseGpu(int gpu) {
  CUcontext previous = nullptr;
  if (driver().get_context(&previous) == CUDA_SUCCESS) previous_ = previous;
  check(cudaSetDevice(gpu), "use the GPU");
}

UseGpu::~UseGpu() { driver().set_context(static_cast<CUcontext>(previous_)); }

u64 generation() {
  unsigned long long id = 0;
  if (driver().context_id(nullptr, &id) != CUDA_SUCCESS) {
    throw Error(Cause::device, "CUDA cannot identify the GPU's context");
  }
  return id;
}

Properties describe(int gpu) {
  cudaDeviceProp found{};
  check(cudaGetDeviceProperties(&found, gpu), "describe the GPU");
  return {found.name, static_cast<u32>(found.major), static_cast<u32>(found.multiProcessorCount),
          static_cast<u32>(found.sharedMemPerBlockOptin)};
}

void load_kernels(const Properties& properties) {
#define SLUICE_PREPARE(Job) prepare<Job>(properties);
  SLUICE_FOR_EACH_JOB(SLUICE_PREPARE)
}

void* allocate(size_t bytes, bool pinned) {
  void* memory = nullptr;
  check(pinned ? cudaHostAlloc(&memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped)
               : cudaMalloc(&memory, bytes),
        "allocate memory");
  return memory;
}

void release(void* memory, bool pinned) noexcept {
  if ((pinned ? cudaFreeHost(memory) : cudaFree(memory)) != cudaSuccess) cudaGetLastError();
}

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
  return stream;
}

Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event");
  return event;
}

Event make_timed_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "make an event");
  return event;
}

void destroy_stream(Stream stream) noexcept {
  cudaStreamSynchronize(native(stream));
  cudaStreamDestroy(native(stream));
  cudaGetLastError();
}

void destroy_event(Event event) noexcept {
  if (cudaEventDestroy(static_cast<cudaEvent_t>(event)) != cudaSuccess) cudaGetLastError();
}

void clear(void* memory, size_t bytes, Stream stream) {
  check(cudaMemsetAsync(memory, 0, bytes, native(stream)), "clear memory");
}

void copy(const void* from, size_t bytes, void* to, Stream stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, native(stream)), "copy");
}

void record(Event event, Stream stream) {
  check(cudaEventRecord(static_cast<cudaEvent_t>(event), native(stream)), "mark a stream");
}

void wait(Stream stream, Event event) {
  check(cudaStreamWaitEvent(native(stream), static_cast<cudaEvent_t>(event)), "order streams");
}

void finish(Stream stream) { check(cudaStreamSynchronize(native(stream)), "finish its work"); }

double seconds_between(Event start, Event end) {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, static_cast<cudaEvent_t>(start),
                             static_cast<cudaEvent_t>(end)),
        "time its work");
  return milliseconds / 1e3;
}

#define SLUICE_INSTANTIATE(Job) template void launch(const Job&, Shape, Stream);
SLUICE_FOR_EACH_JOB(SLUICE_INSTANTIATE)

}  // namespace sluice::gpu::runtime
