// Runs the kernels over buffers that lie anywhere. What a kernel cannot reach passes through two
// stages in turn, so that copying in, coding and copying out overlap.
#pragma once

#include "gpu/context.h"

namespace sluice::gpu {

// As the calls of Gpu.
Range find_range(Context& context, Source values, Type type, const FillValues& fill);
GpuFrames encode(Context& context, const GpuMessage& message, Source values, Target frames);
pack::Packed encode(Context& context, const pack::Plan& plan, Source chunk, size_t room,
                    MutableBytes payload);
Range sample(Context& context, const GpuChunk& chunk, std::span<const u32> starts,
             MutableBytes mirror);
size_t find_row(Context& context, const GpuChunk& chunk, size_t lag, size_t longest);
bool decode(Context& context, Source frames, Target values, bool unproven);

}  // namespace sluice::gpu
