// Launches the kernels for `zfp`, on buffers that lie anywhere.
#pragma once

#include "engine/zfp/for_gpu.h"
#include "gpu/context.h"

namespace sluice::gpu::fixed_rate {

// As the calls of Gpu.
zfp::GpuProgress encode(Context& context, const zfp::GpuRun& run, Source values, Target frames);
zfp::GpuProgress decode(Context& context, const zfp::GpuRun& run, Source frames, Target values);

}  // namespace sluice::gpu::fixed_rate
