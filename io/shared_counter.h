#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "io/group.h"

namespace sluice::io {

using SharedCounter = std::shared_ptr<std::atomic<uint64_t>>;

// Collective. A counter from 0, in memory that all ranks share. Null on all ranks if one cannot
// reach it, as from another host, and for a rank that is alone.
SharedCounter share_counter(Group& group);

}  // namespace sluice::io
