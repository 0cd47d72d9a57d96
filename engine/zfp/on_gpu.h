// Gives the frames of `zfp` at a fixed rate to a GPU, and leaves all others to the CPU.
#pragma once

#include "engine/pipeline.h"
#include "engine/zfp/for_gpu.h"

namespace sluice::zfp {

// The coding's shape, with its fields as the last axis.
std::vector<uint64_t> given_shape(const Coding& coding);

// The one frame that encode() makes of such a block, unless it finds values to carry or misses the
// bound. None if that is no case for a GPU.
std::optional<GpuRun> gpu_run_for(const Coding& coding, size_t block_bytes, size_t budget);

// None if the GPU failed, which has been reported.
std::optional<GpuProgress> encode_on_gpu(const GpuRun& run, Source values, Target frames,
                                         AfterStream after);

// As decode_buffer(). None, with nothing done, unless the first frame is one of zfp.
std::optional<DeviceKind> decode_on_gpu(Source frames, Target values, AfterStream after,
                                        unsigned threads);

}  // namespace sluice::zfp
