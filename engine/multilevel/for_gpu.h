// What the engine asks of the CUDA plugin for `multilevel`. The plugin knows payloads and
// checksums; plans, headers and the order of frames stay with the engine.
#pragma once

#include <functional>

#include "engine/gpu.h"
#include "engine/multilevel/promise.h"

namespace sluice::multilevel {

// Where a payload goes: after the header, with zeros up to the frame's end.
struct GpuSlot {
  Target frame{};  // empty to drop the payload
  std::array<std::byte, kFrameHeaderBytes> header{};
};

// Both functions are called for the blocks in their order, and may use the plugin.
struct GpuBlocks {
  Type type = Type::f32;
  Bounds bounds{};
  bool checksum = false;           // whether to put one into each header
  std::span<const Source> values;  // of each block
  std::function<Plan(size_t block)> plan;
  // The length is what encode() returns, so it is 0 if the codec does not suit the block.
  std::function<GpuSlot(size_t block, size_t payload_bytes)> slot;
};

struct GpuFrame {
  Source frame;  // a header, and a multiple of 16 bytes
  Target values;
  bool checksum = false;
  size_t used = 0;  // what decode() returns
};

// Calls behave as those of Gpu do.
class GpuCodec {
 public:
  GpuCodec(const GpuCodec&) = delete;
  GpuCodec& operator=(const GpuCodec&) = delete;

  // A Gather, for a block in device memory.
  virtual void gather(const GpuChunk& block, std::span<const uint32_t> positions,
                      MutableBytes values) const = 0;

  virtual void encode(const GpuBlocks& blocks, AfterStream after) const = 0;

  // False if a frame is damaged or unlike an encoder's; the CPU then has the last word.
  [[nodiscard]] virtual bool decode(Type type, std::span<GpuFrame> frames,
                                    AfterStream after) const = 0;

 protected:
  GpuCodec() = default;
  ~GpuCodec() = default;
};

// Supplies `blocks.plan`. While the GPU codes, threads plan the next blocks and call `study` for
// each. False if the GPU failed, which has been reported.
bool encode_on_gpu(GpuBlocks blocks, std::span<const uint64_t> shape,
                   const std::function<void(size_t block)>& study, unsigned threads,
                   AfterStream after);

// As decode_buffer(). None, with nothing done, unless the first frame is one of multilevel.
std::optional<DeviceKind> decode_on_gpu(Source frames, Target values, AfterStream after,
                                        unsigned threads);

}  // namespace sluice::multilevel
