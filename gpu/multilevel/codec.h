// The calls of GpuCodec, on a context.
#pragma once

#include "engine/multilevel/for_gpu.h"
#include "gpu/context.h"

namespace sluice::gpu::ml {

void gather(Context& context, const GpuChunk& block, std::span<const u32> positions,
            MutableBytes values);
void encode(Context& context, const multilevel::GpuBlocks& blocks);
bool decode(Context& context, Type type, std::span<multilevel::GpuFrame> frames);

}  // namespace sluice::gpu::ml
