#pragma once

#include <cstdint>

namespace sluice::io {

// Stored bytes, and the CRC-32C that they must have.
struct Reference {
  uint64_t position = 0;
  uint32_t bytes = 0;
  uint32_t checksum = 0;

  [[nodiscard]] uint64_t end() const { return position + bytes; }
  bool operator==(const Reference&) const = default;
};

// Bytes of the logical file, which is the file that the program believes it wrote.
struct Run {
  uint64_t offset = 0;
  uint64_t bytes = 0;

  [[nodiscard]] uint64_t end() const { return offset + bytes; }
};

// `count` runs of the logical file, `stride` apart, that lie back to back in one decoded frame.
struct Extent {
  uint64_t offset = 0;
  uint64_t stride = 0;  // more than `length`; 0 for a single run
  uint32_t length = 0;
  uint32_t count = 1;
  uint64_t skip = 0;  // decoded bytes before the first run
  Reference frame{};
  uint64_t order = 0;  // where extents overlap, the higher one wins

  [[nodiscard]] uint64_t bytes() const { return uint64_t{length} * count; }
  [[nodiscard]] uint64_t end() const { return offset + (count - 1) * stride + length; }
};

// The frame's position breaks ties, so that all ranks agree on writes made at the same instant.
inline bool older(const Extent& a, const Extent& b) {
  return a.order != b.order ? a.order < b.order : a.frame.position < b.frame.position;
}

}  // namespace sluice::io
