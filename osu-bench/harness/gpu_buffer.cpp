#include "osu-bench/harness/gpu_buffer.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <mpi.h>

#include <algorithm>
#include <stdexcept>

namespace osu {
namespace {

void* find_in_driver(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) throw std::runtime_error("no NVIDIA driver (libcuda.so.1) was found");
  void* function = dlsym(driver, name);
  if (function == nullptr) throw std::runtime_error(fmt::format("the driver has no {}", name));
  return function;
}

// A CUdeviceptr has the size of a pointer, and a CUresult is 0 for success.
template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  const int code = reinterpret_cast<int (*)(Arguments...)>(find_in_driver(name))(arguments...);
  if (code != 0) throw std::runtime_error(fmt::format("{} failed with CUDA error {}", name, code));
}

void copy_and_wait(void* to, const void* from, size_t bytes) {
  call("cuMemcpy", to, from, bytes);
  call("cuCtxSynchronize");
}

}  // namespace

void choose_gpu(bool wanted) {
  MPI_Comm host = MPI_COMM_NULL;
  int rank = 0;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  MPI_Comm_rank(host, &rank);
  MPI_Comm_free(&host);
  if (!wanted) return;
  int count = 0;
  int gpu = 0;
  void* context = nullptr;
  call("cuInit", 0U);
  call("cuDeviceGetCount", &count);
  call("cuDeviceGet", &gpu, rank % std::max(count, 1));
  call("cuDevicePrimaryCtxRetain", &context, gpu);
  call("cuCtxSetCurrent", context);
}

GpuBuffer::GpuBuffer(std::span<const std::byte> contents) {
  call("cuMemAlloc_v2", &data_, std::max<size_t>(contents.size(), 1));
  fill_from(contents);
}

GpuBuffer::~GpuBuffer() {
  try {
    call("cuMemFree_v2", data_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the next call says why
  }
}

void GpuBuffer::fill_from(std::span<const std::byte> host) const {
  copy_and_wait(data_, host.data(), host.size());
}

void GpuBuffer::copy_to(std::span<std::byte> host, size_t offset) const {
  copy_and_wait(host.data(), data_ + offset, host.size());
}

}  // namespace osu
