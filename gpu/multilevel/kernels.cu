// The multilevel kernels, which compile beside the others and are loaded at first use.
#include "gpu/cuda_launch.cuh"
#include "gpu/multilevel/kernels.h"

namespace sluice::gpu::runtime {

SLUICE_FOR_EACH_MULTILEVEL_JOB(SLUICE_INSTANTIATE_LAUNCH)

}  // namespace sluice::gpu::runtime
