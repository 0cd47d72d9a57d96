// The stored index: a chain of blocks of records, to which each commit adds.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/format.h"
#include "io/index.h"

namespace sluice::io {

// The most that the record of a frame takes when it continues the frame before it.
inline constexpr uint64_t kFollowingRecordBytes = 16;

// Builds blocks that lie back to back from `position` and continue the chain that ends in `last`.
class BlockWriter {
 public:
  BlockWriter(uint64_t position, const Reference& last) : position_(position), last_(last) {}

  void add(std::span<const Extent> oldest_first);
  void cut(uint64_t size);
  void describe(std::string_view description);

  // Ends the open block, and returns all blocks.
  const Buffer& finish();

  // Stores the blocks, and makes `header` refer to them.
  void store(Storage& storage, Header& header);
  [[nodiscard]] const std::vector<Reference>& blocks() const { return blocks_; }

 private:
  void begin_record(uint8_t tag);
  void put(Bytes bytes) { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
  void put_number(uint64_t number);
  void put_difference(uint64_t value, uint64_t base);
  void add(const Extent& extent);

  uint64_t position_;
  Reference last_;
  Buffer bytes_;
  std::vector<Reference> blocks_;
  size_t block_start_ = 0;
  Extent previous_;
};

// What the chain says.
struct Contents {
  Index index;
  std::string description;
  std::vector<Reference> blocks;
  uint64_t last_order = 0;
};

// All blocks, newest first and back to back, so that one reader can hand them to others.
Buffer read_chain(const Storage& storage, const Header& header);

Contents parse_chain(const Storage& storage, const Header& header, Bytes chain);

}  // namespace sluice::io
