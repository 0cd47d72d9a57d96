// What the engine asks of the CUDA plugin. Other code uses engine/buffers.h.
#pragma once

#include <optional>
#include <string>

#include "engine/huffman/for_gpu.h"
#include "engine/pack/codec.h"
#include "engine/place.h"
#include "engine/range.h"

namespace sluice {

namespace multilevel {
class GpuCodec;
}
namespace zfp {
struct GpuRun;
struct GpuProgress;
}  // namespace zfp

// What the planner carries from one chunk of a message to the next.
struct PlannerMemory {
  uint64_t chunks = 0;
  uint32_t fields = 1;
  uint32_t row_bytes = 0;
  pack::Mapping mapping = pack::Mapping::ints;
  bool used_row = false;  // in the last chunk
};

// A message that is coded to a fixed bound, or without loss.
struct GpuMessage {
  Type type = Type::bytes;
  FillValues fill{};
  std::optional<int> exponent{};
  uint64_t bytes = 0;
  bool shape_given = false;
  bool checksum = false;
  PlannerMemory memory{};
  std::optional<int> digits{};          // of a fraction, that `pwrel` needs
  std::optional<GpuHuffman> huffman{};  // none for pack
  HuffmanLesson lesson{};
};

// One chunk, which the planner on the host asks about.
struct GpuChunk {
  Source values;
  Type type = Type::bytes;
  FillValues fill{};
  AfterStream after{};
};

struct GpuFrames {
  size_t bytes = 0;  // more than the room if they did not fit
  double largest_bound = 0;
  PlannerMemory memory{};  // for the chunks that follow
  HuffmanLesson lesson{};  // likewise
};

// Calls return when their work is done, and may come from several threads at once. They throw an
// Error with Cause::device if the GPU fails, and can then be repeated on the CPU.
class Gpu {
 public:
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  // Starts CUDA, and throws if there is no GPU that the plugin can use.
  [[nodiscard]] virtual std::string description() const = 0;

  // On the calling thread's current GPU, or pinned in the host.
  [[nodiscard]] virtual std::byte* allocate(size_t bytes, bool pinned) const = 0;
  virtual void release(std::byte* memory, bool pinned) const noexcept = 0;

  virtual void copy(Source from, Target to, AfterStream after) const = 0;
  [[nodiscard]] virtual Range range(Source values, Type type, const FillValues& fill,
                                    AfterStream after) const = 0;

  // Codes the message's next chunks.
  [[nodiscard]] virtual GpuFrames encode(const GpuMessage& message, Source values, Target frames,
                                         AfterStream after) const = 0;

  // As pack::encode(), with `room` of up to a chunk. The payload is in host memory; an empty one
  // asks only for the size.
  [[nodiscard]] virtual pack::Packed encode(const pack::Plan& plan, const GpuChunk& chunk,
                                            size_t room, MutableBytes payload) const = 0;

  // Copies the runs that begin at the elements `starts` to their places in `mirror`, and returns
  // the range of the whole chunk.
  [[nodiscard]] virtual Range sample(const GpuChunk& chunk, std::span<const uint32_t> starts,
                                     MutableBytes mirror) const = 0;

  // As pack::find_row().
  [[nodiscard]] virtual size_t find_row(const GpuChunk& chunk, size_t lag,
                                        size_t longest) const = 0;

  // False unless the frames are sound, hold whole chunks but for the last, and fill `values`.
  // Without `unproven`, also if they need a kernel that has run only on an emulated GPU.
  [[nodiscard]] virtual bool decode(Source frames, Target values, bool unproven,
                                    AfterStream after) const = 0;

  // The buffers must hold all frames of the run.
  [[nodiscard]] virtual zfp::GpuProgress encode(const zfp::GpuRun& run, Source values,
                                                Target frames, AfterStream after) const = 0;
  [[nodiscard]] virtual zfp::GpuProgress decode(const zfp::GpuRun& run, Source frames,
                                                Target values, AfterStream after) const = 0;

  [[nodiscard]] virtual const multilevel::GpuCodec& multilevel() const = 0;

 protected:
  Gpu() = default;
  ~Gpu() = default;
};

// The plugin's one export. Its number changes whenever this file does.
inline constexpr const char* kGpuEntry = "sluice_gpu_5";
using GpuEntry = const Gpu*();

}  // namespace sluice
