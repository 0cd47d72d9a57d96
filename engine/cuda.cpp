#include "engine/cuda.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "engine/plugin.h"

namespace sluice {
namespace {

// cuPointerGetAttributes and its constants, as in cuda.h. It fails until CUDA is started.
using PointerQuery = int(unsigned count, const int* attributes, void** values, uint64_t pointer);
constexpr int kMemoryType = 2;
constexpr int kDevicePointer = 3;
constexpr int kDeviceOrdinal = 9;
constexpr unsigned kHostMemory = 1;
constexpr unsigned kDeviceMemory = 2;

uint64_t libraries_ever_loaded() {
  uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, size_t /*size*/, void* result) {
        *static_cast<uint64_t*>(result) = first->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

// Looks for the driver again only after the process has loaded another library.
PointerQuery* pointer_query() {
  static std::atomic<PointerQuery*> query;
  static std::atomic<uint64_t> looked_at;
  if (query != nullptr) return query;
  const uint64_t loaded = libraries_ever_loaded();
  if (loaded == looked_at) return query;
  if (void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD)) {
    query = reinterpret_cast<PointerQuery*>(dlsym(driver, "cuPointerGetAttributes"));
  } else {
    dlerror();  // or the program would find our error
  }
  looked_at = loaded;
  return query;
}

}  // namespace

bool cuda_is_loaded() { return pointer_query() != nullptr; }

Place place_of(const void* pointer) {
  PointerQuery* query = pointer_query();
  if (query == nullptr) return {};
  unsigned type = 0;
  const void* on_device = nullptr;
  int gpu = 0;
  static constexpr std::array kWanted{kMemoryType, kDevicePointer, kDeviceOrdinal};
  std::array<void*, kWanted.size()> values{&type, &on_device, &gpu};
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (query(kWanted.size(), kWanted.data(), values.data(), address) != 0) return {};
  return {type == kDeviceMemory ? gpu : -1, type == kHostMemory && on_device == pointer};
}

const Gpu& cuda_plugin() {
  static const Gpu* const plugin =
      reinterpret_cast<GpuEntry*>(load_plugin({"libsluice-cuda.so", kGpuEntry, "nvcc"}))();
  return *plugin;
}

void warn_of_handover(const Error& failure) {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  (void)std::fprintf(stderr, "sluice: warning: %s; the CPU takes over\n", failure.what());
}

}  // namespace sluice
