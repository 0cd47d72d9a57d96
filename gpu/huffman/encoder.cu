// The kernels that encode huffman, which compile beside the others and are loaded at first use.
#include "gpu/cuda_launch.cuh"
#include "gpu/huffman/encode.h"

namespace sluice::gpu::runtime {

void load_huffman_encoder(const Properties& properties) { prepare<HuffmanEncodeJob>(properties); }

template void launch(const LessonJob&, Shape, Stream);
template void launch(const HuffmanEncodeJob&, Shape, Stream);

}  // namespace sluice::gpu::runtime
