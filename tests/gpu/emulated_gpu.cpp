// The device layer on the host, which also plays the driver. Its device memory can be touched only
// by copies and kernels, and ends at a page that nothing can touch. All work is done at once.
#include "tests/gpu/emulated_gpu.h"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <mutex>

#include "config/error.h"
#include "gpu/huffman/encode.h"
#include "gpu/kernels.h"
#include "gpu/multilevel/kernels.h"
#include "gpu/zfp/kernels.h"
#include "tests/gpu/warps.h"

extern "C" {
[[gnu::visibility("default")]] sluice::test::EmulatedGpu emulated_gpu;
}

namespace sluice::gpu::runtime {
namespace {

struct Allocation {
  u8* pages;
  size_t bytes;  // without the guard page
  bool pinned;
};

thread_local double clock = 0;  // in seconds, which only copies and launches take
std::mutex mutex;
std::map<const u8*, Allocation, std::greater<>> allocations;
const auto kPage = static_cast<size_t>(getpagesize());

void protect(int access) {
  for (const auto& [start, each] : allocations) {
    if (!each.pinned) mprotect(each.pages, each.bytes, access);
  }
}

// Null for ordinary memory. Needs the mutex.
const Allocation* allocation_of(const void* pointer) {
  const auto* byte = static_cast<const u8*>(pointer);
  const auto found = allocations.lower_bound(byte);
  const bool inside =
      found != allocations.end() && byte < found->second.pages + found->second.bytes;
  return inside ? &found->second : nullptr;
}

bool on_device(const void* pointer) {
  const Allocation* allocation = allocation_of(pointer);
  return allocation != nullptr && !allocation->pinned;
}

template <class Job>
void count_launch(const Job& job) {
  ++emulated_gpu.launches;
  if constexpr (std::is_same_v<Job, EncodeJob>) {
    if (!on_device(job.frames)) emulated_gpu.bus_bytes += job.work.outcome->frame_bytes;
  }
}

template <class Work>
void as_device(Work work) {
  const std::scoped_lock lock(mutex);
  protect(PROT_READ | PROT_WRITE);
  work();
  protect(PROT_NONE);
}

}  // namespace

std::optional<int> current_gpu() { return std::nullopt; }
std::vector<std::string> bus_ids() { return {"0000:01:00.0"}; }
UseGpu::UseGpu(int /*gpu*/) {}
UseGpu::~UseGpu() { previous_ = nullptr; }
u64 generation() { return 1; }

// Small blocks are quick to emulate, and leave long rows no room in shared memory.
Properties describe(int /*gpu*/) { return {"emulated", 8, 2, 48 << 10}; }
void load_kernels(const Properties& /*properties*/) {}
void load_huffman_encoder(const Properties& /*properties*/) {}

void* allocate(size_t bytes, bool pinned) {
  const std::scoped_lock lock(mutex);
  if (emulated_gpu.out_of_memory) throw Error(Cause::device, "the emulated GPU is out of memory");
  ++emulated_gpu.allocations;
  const size_t size = round_up(bytes, kPage);
  auto* pages = static_cast<u8*>(
      mmap(nullptr, size + kPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(pages, 0xa5, size);
  mprotect(pinned ? pages + size : pages, pinned ? kPage : size + kPage, PROT_NONE);
  u8* start = pages + size - round_up(bytes, kValueAlignment);
  allocations[start] = {pages, size, pinned};
  return start;
}

void release(void* memory, bool /*pinned*/) noexcept {
  const std::scoped_lock lock(mutex);
  const Allocation allocation = allocations.extract(static_cast<u8*>(memory)).mapped();
  munmap(allocation.pages, allocation.bytes + kPage);
}

Stream make_stream() {
  if (emulated_gpu.out_of_memory) throw Error(Cause::device, "the emulated GPU has no stream left");
  return nullptr;
}
Event make_event() { return nullptr; }
Event make_timed_event() { return new double; }
void destroy_stream(Stream /*stream*/) noexcept {}
void destroy_event(Event event) noexcept { delete static_cast<double*>(event); }
void record(Event event, Stream /*stream*/) {
  if (event != nullptr) place<double>(event) = clock;
}
double seconds_between(Event start, Event end) { return at<double>(end) - at<double>(start); }
void wait(Stream /*stream*/, Event /*event*/) {}
void finish(Stream /*stream*/) {}

void clear(void* memory, size_t bytes, Stream /*stream*/) {
  as_device([&] { std::memset(memory, 0, bytes); });
}

void copy(const void* from, size_t bytes, void* to, Stream /*stream*/) {
  clock += 1e-5 + static_cast<double>(bytes) / 50e9;
  as_device([&] {
    ++emulated_gpu.copies;
    std::memcpy(to, from, bytes);
    if (on_device(from) != on_device(to)) emulated_gpu.bus_bytes += bytes;
  });
}

template <class Job>
void launch(const Job& job, Shape shape, Stream /*stream*/) {
  if (emulated_gpu.launches_left == 0) throw Error(Cause::device, "an emulated launch failed");
  if (emulated_gpu.launches_left > 0) --emulated_gpu.launches_left;
  if constexpr (requires { job.bytes; }) clock += static_cast<double>(job.bytes) / 200e9;
  if constexpr (requires { job.chunks.bytes; })
    clock += static_cast<double>(job.chunks.bytes) / 200e9;
  as_device([&] {
    emulation::run_grid(shape, [&] { run(job); });
    count_launch(job);
  });
}

#define SLUICE_INSTANTIATE(Job) template void launch(const Job&, Shape, Stream);
SLUICE_FOR_EACH_JOB(SLUICE_INSTANTIATE)
SLUICE_ZFP_LAUNCHES
SLUICE_INSTANTIATE(LessonJob)
SLUICE_INSTANTIATE(HuffmanEncodeJob)
SLUICE_FOR_EACH_MULTILEVEL_JOB(SLUICE_INSTANTIATE_LAUNCH)

// Answers what place_of() asks: the kind of memory, its address on the device, and the GPU.
extern "C" [[gnu::visibility("default")]] int cuPointerGetAttributes(unsigned /*count*/,
                                                                     const int* /*attributes*/,
                                                                     void** values,
                                                                     const u8* pointer) {
  const std::scoped_lock lock(mutex);
  const Allocation* found = allocation_of(pointer);
  if (found == nullptr) return 0;
  place<unsigned>(values[0]) = found->pinned ? 1 : 2;
  place<const u8*>(values[1]) = pointer;
  place<int>(values[2]) = 0;
  return 0;
}

}  // namespace sluice::gpu::runtime
