#pragma once

#include "engine/frame.h"

namespace sluice {

// Continues a CRC-32C over less than 2 GiB. It starts from ~0, and its result is inverted.
uint32_t extend_crc(uint32_t crc, Bytes bytes);

}  // namespace sluice
