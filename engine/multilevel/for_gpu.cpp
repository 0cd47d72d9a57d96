#include "engine/multilevel/for_gpu.h"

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

}  // namespace

void plan_and_encode(const GpuCodec& codec, GpuBlocks blocks, std::span<const uint64_t> shape,
                     unsigned threads, AfterStream after) {
  std::vector<Plan> plans(blocks.values.size());
  Workers workers(threads_for(threads, plans.size()));
  size_t begun = 0;
  const auto plan_ahead = [&](size_t oldest) {
    for (; begun < std::min(plans.size(), oldest + workers.window()); ++begun) {
      workers.add([&, i = begun] { plans[i] = plan_of(codec, blocks, blocks.values[i], shape); });
    }
  };
  blocks.plan = [&](size_t block) {
    if (block == 0) wait_for(after, codec, blocks);
    plan_ahead(block);
    workers.finish_oldest();
    return plans[block];
  };
  codec.encode(blocks, after);
}

}  // namespace sluice::multilevel
