#include "pmpi/staging/need.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <optional>
#include <string_view>

#include "engine/cuda.h"
#include "pmpi/datatype/layout.h"
#include "pmpi/job.h"

namespace sluice::pmpi {
namespace {

// Nothing if this MPI has no way to say.
std::optional<bool> mpi_is_cuda_aware() {
  if (void* query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support")) {
    return reinterpret_cast<int (*)()>(query)() == 1;
  }
  if (void* query = dlsym(RTLD_DEFAULT, "MPIX_GPU_query_support")) {
    constexpr int kCuda = 0;  // MPIX_GPU_SUPPORT_CUDA
    int supported = 0;
    reinterpret_cast<int (*)(int, int*)>(query)(kCuda, &supported);
    return supported != 0;
  }
  dlerror();  // or the program would find our error
  return std::nullopt;
}

// nvcc links the runtime into the program by default, and then only the driver's name shows it.
int is_cuda_runtime(dl_phdr_info* object, size_t /*size*/, void* /*state*/) {
  const std::string_view name = object->dlpi_name;
  if (!name.empty()) return name.find("libcudart") != std::string_view::npos ? 1 : 0;
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & (PF_R | PF_W)) != PF_R) continue;
    const auto* start = reinterpret_cast<const char*>(
        displaced(nullptr, static_cast<int64_t>(object->dlpi_addr + segment.p_vaddr)));
    if (std::string_view(start, segment.p_filesz).find("libcuda.so") != std::string_view::npos) {
      return 1;
    }
  }
  return 0;
}

// The runtime loads the driver at its first call, which may come after MPI_Init.
bool program_has_cuda() {
  return cuda_is_loaded() ||
         (access("/dev/nvidiactl", F_OK) == 0 && dl_iterate_phdr(is_cuda_runtime, nullptr) != 0);
}

}  // namespace

bool must_stage_device_memory() {
  const bool asked = settings().device == DeviceKind::cuda;
  if (!asked && !program_has_cuda()) return false;
  // An MPI that does not say may well be CUDA-aware, and then staging would only slow it.
  if (mpi_is_cuda_aware().value_or(!asked)) return false;
  try {
    cuda_plugin();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace sluice::pmpi
