// All that a call needs on one GPU. Contexts are kept for later calls, which then allocate nothing.
#pragma once

#include <array>
#include <memory>

#include "gpu/jobs.h"
#include "gpu/runtime.h"
#include "gpu/stopwatch.h"

namespace sluice::gpu {

// Memory that grows to the largest size asked of it. Growing loses its contents.
class Room {
 public:
  explicit Room(bool pinned = false) : pinned_(pinned) {}

  template <class T = u8>
  T* reserve(size_t count) {
    if (count * sizeof(T) > bytes_) grow(count * sizeof(T));
    return static_cast<T*>(memory_.get());
  }

 private:
  struct Release {
    bool pinned;
    void operator()(void* memory) const { runtime::release(memory, pinned); }
  };
  void grow(size_t bytes);

  bool pinned_;
  size_t bytes_ = 0;
  std::unique_ptr<void, Release> memory_{nullptr, {false}};
};

using Stream = Handle<runtime::make_stream, runtime::destroy_stream>;
using Event = Handle<runtime::make_event, runtime::destroy_event>;

// Holds one batch on its way through the GPU.
struct Stage {
  Room in, out;
  Event arrived, coded, left;
};

struct HuffmanRooms {
  Room dictionary, studies, lessons, words, staged;
  bool has_dictionary = false;
};

struct ZfpRooms {
  Room findings, reports{true};
};

struct MultilevelRooms {
  Room work, frames, mail{true};
};

struct Context {
  explicit Context(int index);

  // Readies what every kernel needs. A plain copy does without, so that it works when memory is
  // short.
  void furnish();

  // The launch that codes so many chunks. Sets `work` up for it.
  runtime::Shape coder_shape(u32 chunks);
  [[nodiscard]] runtime::Shape planner_shape(u32 segments) const;

  const int gpu;
  const u64 generation;
  const runtime::Properties properties;
  Workspace work{};
  Room board, scratch, starts;
  Room code_tables, huffman_words;  // for decoding
  bool has_code_tables = false;
  Room outcome{true}, host_starts{true}, host_frames{true};
  HuffmanRooms huffman_encoder;
  ZfpRooms zfp;
  MultilevelRooms multilevel;
  std::array<Stage, 2> stages;
  Event caller;
  Stopwatch stopwatch;
  BatchModel encoding, decoding;
  Stream in, code, out;  // last, so that they drain before any memory goes
};

// One call's use of a context. After a failure the context is dropped, since its state is unknown.
class Lease {
 public:
  Lease(int gpu, AfterStream after);
  ~Lease();
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;

  [[nodiscard]] Context& for_kernels() const {
    context_->furnish();
    return *context_;
  }
  Context& operator*() const { return *context_; }
  Context* operator->() const { return context_.get(); }

 private:
  runtime::UseGpu use_;
  std::unique_ptr<Context> context_;
  int exceptions_;
};

}  // namespace sluice::gpu
