// The host's half of the device layer: memory, streams and launches. cuda.cu maps it to CUDA, and
// the tests to the host. Failures are Errors with Cause::device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/layer.h"

namespace sluice::gpu::runtime {

using Stream = void*;
using Event = void*;

struct Properties {
  std::string name;
  u32 capability = 0;  // the major number
  u32 processors = 0;
  u32 shared_bytes_per_block = 0;
};

// The calling thread's, if it has one.
std::optional<int> current_gpu();

// The PCI address of each GPU; there is at least one.
std::vector<std::string> bus_ids();

// While it lives, calls go to one GPU. Afterwards the thread has its own context back, or none.
class UseGpu {
 public:
  explicit UseGpu(int gpu);
  ~UseGpu();
  UseGpu(const UseGpu&) = delete;
  UseGpu& operator=(const UseGpu&) = delete;

 private:
  void* previous_ = nullptr;
};

// Changes when the program resets the GPU in use, which frees all that we had on it.
u64 generation();

Properties describe(int gpu);
void load_kernels(const Properties& properties);
void load_huffman_encoder(const Properties& properties);

void* allocate(size_t bytes, bool pinned);
void release(void* memory, bool pinned) noexcept;

// Such streams never wait for those of the program by themselves.
Stream make_stream();
Event make_event();
Event make_timed_event();
void destroy_stream(Stream stream) noexcept;
void destroy_event(Event event) noexcept;

void clear(void* memory, size_t bytes, Stream stream);
void copy(const void* from, size_t bytes, void* to, Stream stream);
void record(Event event, Stream stream);
void wait(Stream stream, Event event);
void finish(Stream stream);
// Both are timed events that their streams have passed.
double seconds_between(Event start, Event end);

struct Shape {
  u32 blocks = 1;
  u32 warps = 1;
  u32 shared_bytes = 0;
};

// For each job of gpu/jobs.h.
template <class Job>
void launch(const Job& job, Shape shape, Stream stream);

}  // namespace sluice::gpu::runtime

namespace sluice::gpu {

// Owns a stream or an event.
template <auto kMake, auto kDestroy>
class Handle {
 public:
  Handle() = default;
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { kDestroy(handle_); }
  operator void*() const { return handle_; }

 private:
  void* handle_ = kMake();
};

}  // namespace sluice::gpu
