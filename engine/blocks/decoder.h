#pragma once

#include "engine/header.h"

namespace sluice {

// For a frame of a block codec that has been checked. Fills `block`. Needs the default FP
// environment.
void decode_block(const Header& header, Bytes payload, MutableBytes block, unsigned threads);

}  // namespace sluice
