// libsluice-cuda.so: gives each call the right GPU and a context on it.
#include "config/error.h"
#include "gpu/multilevel/codec.h"
#include "gpu/nearest.h"
#include "gpu/pipeline.h"
#include "gpu/zfp/runs.h"

namespace sluice::gpu {
namespace {

int own_gpu() {
  if (const std::optional<int> current = runtime::current_gpu()) return *current;
  static const auto nearest = static_cast<int>(nearest_gpu(runtime::bus_ids()));
  return nearest;
}

int gpu_for(Place first, Place second = {}) {
  return first.on_device() ? first.gpu : second.on_device() ? second.gpu : own_gpu();
}

Lease lease_for(const GpuChunk& chunk) { return {gpu_for(chunk.values.place), chunk.after}; }

class Multilevel final : public multilevel::GpuCodec {
 public:
  void gather(const GpuChunk& block, std::span<const uint32_t> positions,
              MutableBytes values) const override {
    ml::gather(*lease_for(block), block, positions, values);
  }

  void encode(const multilevel::GpuBlocks& blocks, AfterStream after) const override {
    if (blocks.values.empty()) return;
    ml::encode(*Lease(gpu_for(blocks.values[0].place), after), blocks);
  }

  [[nodiscard]] bool decode(Type type, std::span<multilevel::GpuFrame> frames,
                            AfterStream after) const override {
    if (frames.empty()) return true;
    const int gpu = gpu_for(frames[0].values.place, frames[0].frame.place);
    return ml::decode(*Lease(gpu, after), type, frames);
  }
};

class Plugin final : public Gpu {
 public:
  [[nodiscard]] std::string description() const override {
    const runtime::Properties properties = runtime::describe(own_gpu());
    if (properties.capability >= 8) return properties.name;
    throw Error(Cause::device, properties.name + " is older than compute capability 8.0");
  }

  [[nodiscard]] std::byte* allocate(size_t bytes, bool pinned) const override {
    const runtime::UseGpu use(own_gpu());
    return static_cast<std::byte*>(runtime::allocate(bytes, pinned));
  }

  void release(std::byte* memory, bool pinned) const noexcept override {
    runtime::release(memory, pinned);
  }

  void copy(Source from, Target to, AfterStream after) const override {
    const int gpu = gpu_for(from.place, to.place);
    const auto copy_on = [&](runtime::Stream stream) {
      runtime::copy(from.bytes.data(), from.bytes.size(), to.bytes.data(), stream);
      runtime::finish(stream);
    };
    try {
      copy_on(Lease(gpu, after)->code);
    } catch (const Error&) {
      // A full GPU has no room even for a stream, and the CPU needs copies to take over.
      const runtime::UseGpu use(gpu);
      copy_on(after.value_or(nullptr));
    }
  }

  [[nodiscard]] Range range(Source values, Type type, const FillValues& fill,
                            AfterStream after) const override {
    return find_range(Lease(gpu_for(values.place), after).for_kernels(), values, type, fill);
  }

  [[nodiscard]] GpuFrames encode(const GpuMessage& message, Source values, Target frames,
                                 AfterStream after) const override {
    return gpu::encode(Lease(gpu_for(values.place, frames.place), after).for_kernels(), message,
                       values, frames);
  }

  [[nodiscard]] pack::Packed encode(const pack::Plan& plan, const GpuChunk& chunk, size_t room,
                                    MutableBytes payload) const override {
    return gpu::encode(lease_for(chunk).for_kernels(), plan, chunk.values, room, payload);
  }

  [[nodiscard]] Range sample(const GpuChunk& chunk, std::span<const uint32_t> starts,
                             MutableBytes mirror) const override {
    return gpu::sample(lease_for(chunk).for_kernels(), chunk, starts, mirror);
  }

  [[nodiscard]] size_t find_row(const GpuChunk& chunk, size_t lag, size_t longest) const override {
    return gpu::find_row(lease_for(chunk).for_kernels(), chunk, lag, longest);
  }

  [[nodiscard]] zfp::GpuProgress encode(const zfp::GpuRun& run, Source values, Target frames,
                                        AfterStream after) const override {
    const Lease lease(gpu_for(values.place, frames.place), after);
    return fixed_rate::encode(*lease, run, values, frames);
  }

  [[nodiscard]] zfp::GpuProgress decode(const zfp::GpuRun& run, Source frames, Target values,
                                        AfterStream after) const override {
    const Lease lease(gpu_for(values.place, frames.place), after);
    return fixed_rate::decode(*lease, run, frames, values);
  }

  [[nodiscard]] bool decode(Source frames, Target values, bool unproven,
                            AfterStream after) const override {
    return gpu::decode(Lease(gpu_for(values.place, frames.place), after).for_kernels(), frames,
                       values, unproven);
  }

  [[nodiscard]] const multilevel::GpuCodec& multilevel() const override {
    static const Multilevel codec;
    return codec;
  }
};

}  // namespace
}  // namespace sluice::gpu

extern "C" [[gnu::visibility("default")]] const sluice::Gpu* sluice_gpu_5() {
  static const sluice::gpu::Plugin plugin;
  return &plugin;
}
