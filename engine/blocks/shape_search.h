// The shape by which a block codec sees a message. Needs the default FP environment.
#pragma once

#include "engine/pipeline.h"

namespace sluice {

// The coding's shape, with its fields as the last axis. Where it has none, fields, row and plane
// are searched for in `block`, a part of the message.
std::vector<uint64_t> shape_for_blocks(const Coding& coding, uint64_t message_bytes, Bytes block);

}  // namespace sluice
