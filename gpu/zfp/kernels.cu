// The kernels for `zfp`, which compile beside the others.
#include "gpu/cuda_launch.cuh"
#include "gpu/zfp/kernels.h"

namespace sluice::gpu::runtime {

SLUICE_ZFP_LAUNCHES

}  // namespace sluice::gpu::runtime
