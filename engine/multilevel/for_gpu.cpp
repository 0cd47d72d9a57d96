#include "engine/multilevel/for_gpu.h"

#include "engine/buffers.h"
#include "engine/cuda.h"
#include "engine/multilevel/planner.h"
#include "engine/workers.h"

namespace sluice::multilevel {
namespace {

Plan plan_of(const GpuCodec& codec, const GpuBlocks& blocks, const Source& block,
             std::span<const uint64_t> shape) {
  if (!block.place.on_device()) return make_plan(blocks.type, block.bytes, shape, blocks.bounds);
  return make_plan(blocks.type, block.bytes.size() / width_of(blocks.type), shape, blocks.bounds,
                   [&](std::span<const uint32_t> positions, MutableBytes values) {
                     codec.gather({block, blocks.type}, positions, values);
                   });
}

// A stream's handle can mean another stream on another thread, so this one waits for all.
void wait_for(AfterStream after, const GpuCodec& codec, const GpuBlocks& blocks) {
  if (!after || !blocks.values[0].place.on_device()) return;
  std::array<std::byte, sizeof(double)> value;
  codec.gather({blocks.values[0], blocks.type, {}, after}, std::array{0U},
               std::span(value).first(width_of(blocks.type)));
}

bool decode_all(Type type, std::span<GpuFrame> frames, AfterStream after) {
  const auto ends_well = [](const GpuFrame& each) {
    return round_up(kFrameHeaderBytes + each.used, kFrameAlignment) == each.frame.bytes.size();
  };
  return try_gpu([&](const Gpu& gpu) {
           return gpu.multilevel().decode(type, frames, after);
         }).value_or(false) &&
         std::ranges::all_of(frames, ends_well);
}

}  // namespace

bool encode_on_gpu(GpuBlocks blocks, std::span<const uint64_t> shape,
                   const std::function<void(size_t)>& study, unsigned threads, AfterStream after) {
  const GpuCodec& codec = cuda_plugin().multilevel();
  std::vector<Plan> plans(blocks.values.size());
  Workers workers(threads_for(threads, plans.size()));
  size_t begun = 0;
  const auto plan_ahead = [&](size_t oldest) {
    for (; begun < std::min(plans.size(), oldest + workers.window()); ++begun) {
      workers.add([&, i = begun] {
        plans[i] = plan_of(codec, blocks, blocks.values[i], shape);
        study(i);
      });
    }
  };
  blocks.plan = [&](size_t block) {
    if (block == 0) wait_for(after, codec, blocks);
    plan_ahead(block);
    workers.finish_oldest();
    return plans[block];
  };
  const auto encode_all = [&](const Gpu& /*gpu*/) {
    codec.encode(blocks, after);
    return true;
  };
  return try_gpu(encode_all).has_value();
}

std::optional<DeviceKind> decode_on_gpu(Source frames, Target values, AfterStream after,
                                        unsigned threads) {
  std::optional<Header> next = peek_header(frames.bytes, values.bytes.size(), after);
  if (!next || next->codec != Codec::multilevel) return std::nullopt;
  const Type type = next->type;
  std::vector<GpuFrame> for_gpu;
  for (; next; next = peek_header(frames.bytes, values.bytes.size(), after)) {
    const GpuFrame frame{{frames.bytes.first(next->frame_bytes), frames.place},
                         {values.bytes.first(next->raw_bytes), values.place},
                         next->checksum};
    if (next->codec == Codec::multilevel && !next->nested && next->type == type) {
      for_gpu.push_back(frame);
    } else {
      decode_buffer(frame.frame.bytes, frame.values.bytes, DeviceKind::cpu, after, threads);
    }
    frames.bytes = frames.bytes.subspan(next->frame_bytes);
    values.bytes = values.bytes.subspan(next->raw_bytes);
  }
  decode_buffer(frames.bytes, values.bytes, DeviceKind::cpu, after, threads);  // any rest is wrong
  if (!for_gpu.empty() && decode_all(type, for_gpu, after)) return DeviceKind::cuda;
  for (const GpuFrame& each : for_gpu) {
    decode_buffer(each.frame.bytes, each.values.bytes, DeviceKind::cpu, after, threads);
  }
  return DeviceKind::cpu;
}

}  // namespace sluice::multilevel
