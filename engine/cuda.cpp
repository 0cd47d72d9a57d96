#include "engine/cuda.h"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <filesystem>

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

// Of the library or command that this code is part of.
std::filesystem::path own_folder() {
  Dl_info info{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  const bool library = object != nullptr && object->l_name[0] != '\0';
  std::error_code ignored;
  return std::filesystem::canonical(library ? object->l_name : "/proc/self/exe", ignored)
      .parent_path();
}

const Gpu* load_plugin() {
  const std::filesystem::path own = own_folder();
  for (const auto& folder : {own, own / "../lib", own / SLUICE_LIBRARIES_FROM_COMMAND}) {
    const std::filesystem::path path = folder / "libsluice-cuda.so";
    std::error_code ignored;
    if (!std::filesystem::exists(path, ignored)) continue;
    void* plugin = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = plugin == nullptr ? nullptr : dlsym(plugin, kGpuEntry);
    if (entry != nullptr) return reinterpret_cast<GpuEntry*>(entry)();
    throw Error(Cause::device, std::string("the CUDA plugin does not load: ") + dlerror());
  }
  throw Error(Cause::device, "libsluice-cuda.so is not installed; it is built where nvcc is found");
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
  static const Gpu* const plugin = load_plugin();
  return *plugin;
}

void warn_of_handover(const Error& failure) {
  static std::atomic_flag warned;
  if (warned.test_and_set()) return;
  (void)std::fprintf(stderr, "sluice: warning: %s; the CPU takes over\n", failure.what());
}

}  // namespace sluice
