// Decodes a huffman payload. Needs the default FP environment.
#pragma once

#include "engine/frame.h"
#include "engine/pack/format.h"

namespace sluice::huffman {

// Fills `chunk`, or throws an Error if the payload, with its padding, is malformed.
void decode(const pack::Parameters& parameters, Bytes payload, MutableBytes chunk);

}  // namespace sluice::huffman
