#pragma once

#include <functional>

#include "gpu/runtime.h"

namespace sluice::gpu::emulation {

// Calls `body` in every thread of every block. Not for several host threads at once.
void run_grid(runtime::Shape shape, const std::function<void()>& body);

}  // namespace sluice::gpu::emulation
