#pragma once

#include <algorithm>
#include <cstdint>

#include "io/reader.h"
#include "tools/array.h"

namespace sluice::tools {

// How much to read at a time on the way through a compressed file. Frames whose bytes lie all over
// it may be decoded again for each read, so reads grow while that happens.
class ReadStep {
 public:
  explicit ReadStep(uint64_t least) : bytes_(least) {}

  [[nodiscard]] uint64_t bytes() const { return bytes_; }

  // After each read.
  void adapt(io::Reader& reader, uint64_t read_bytes) {
    const uint64_t decoded = reader.take_decoded_bytes();
    if (decoded > 4 * read_bytes) bytes_ = std::min(2 * bytes_, kMostBytes);
  }

 private:
  static constexpr uint64_t kMostBytes = 128 * kBlockBytes;

  uint64_t bytes_;
};

}  // namespace sluice::tools
