#pragma once

namespace sluice::pmpi {

// Whether the program may use CUDA while its MPI cannot take device memory. After MPI_Init; it
// does not start CUDA.
bool must_stage_device_memory();

}  // namespace sluice::pmpi
