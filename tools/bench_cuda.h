#pragma once

#include "engine/pipeline.h"
#include "tools/result.h"

namespace sluice::tools {

// Times a GPU. Throws an Error unless it gives the same frames and decoded values as the CPU.
std::vector<Field> speeds_on_cuda(Bytes values, const Coding& coding, Bytes frames, Bytes decoded);

}  // namespace sluice::tools
