// Starts the kernels that encode huffman.
#pragma once

#include "gpu/context.h"

namespace sluice::gpu {

// In place of launching `frames`, which codes pack. `shape` is that of this launch.
void launch_huffman(Context& context, const GpuHuffman& settings, const HuffmanLesson& lesson,
                    u64 first_chunk, const EncodeJob& frames, runtime::Shape shape);

}  // namespace sluice::gpu
