// The host's half of the huffman decoder.
#pragma once

#include "gpu/context.h"

namespace sluice::gpu {

// Decodes the huffman frames that `job` passes over, on the context's stream for kernels.
void launch_huffman_decoder(Context& context, const DecodeJob& job);

}  // namespace sluice::gpu
