#include "engine/crc.h"

#include <isa-l/crc.h>

namespace sluice {

uint32_t extend_crc(uint32_t crc, Bytes bytes) {
  // ISA-L only reads the buffer.
  auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
  return crc32_iscsi(data, static_cast<int>(bytes.size()), crc);
}

}  // namespace sluice
