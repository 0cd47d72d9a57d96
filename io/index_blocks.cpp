#include "io/index_blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "config/error.h"

namespace sluice::io {
namespace {

constexpr size_t kBlockBytes = size_t{1} << 20;

// Tags below kExtent are followed by a length, and those from kDescription on may be skipped.
constexpr uint8_t kCut = 0x01;
constexpr uint8_t kDescription = 0x40;
constexpr uint8_t kExtent = 0x80;
constexpr uint8_t kNewFrame = 0x01;
constexpr uint8_t kStrided = 0x02;
constexpr uint8_t kSkips = 0x04;

class BlockParser {
 public:
  BlockParser(const Storage& storage, const Header& header, Bytes records, Contents& contents)
      : storage_(storage), header_(header), rest_(records), contents_(contents) {}

  void parse() {
    while (!rest_.empty()) {
      const auto tag = fixed<uint8_t>();
      if ((tag & ~(kNewFrame | kStrided | kSkips)) == kExtent) {
        parse_extent(tag);
      } else if (tag == kCut) {
        require(number() == sizeof(uint64_t));
        add_waiting();
        contents_.index.cut(fixed<uint64_t>());
      } else if (tag >= kDescription && tag < kExtent) {
        const Bytes text = take(number());
        if (tag != kDescription) continue;
        contents_.description.assign(reinterpret_cast<const char*>(text.data()), text.size());
      } else {
        throw Error(Cause::unsupported,
                    fmt::format("{} has an index record of kind {}, which needs a later release "
                                "of Sluice",
                                storage_.name(), tag));
      }
    }
    add_waiting();
  }

 private:
  void add_waiting() {
    contents_.index.add_all(waiting_);
    waiting_.clear();
  }

  void parse_extent(uint8_t tag) {
    Extent extent{.offset = difference(previous_.end()), .frame = previous_.frame};
    extent.length = part_size();
    if ((tag & kStrided) != 0) {
      extent.count = part_size();
      extent.stride = number();
      require(extent.count > 1 && extent.stride > extent.length &&
              extent.stride <= kMaxOffset / (extent.count - 1));
    }
    if ((tag & kNewFrame) != 0) {
      extent.frame.position = difference(previous_.frame.end());
      extent.frame.bytes = part_size();
      extent.frame.checksum = fixed<uint32_t>();
    } else {
      extent.skip = previous_.skip + previous_.bytes();
    }
    if ((tag & kSkips) != 0) extent.skip = number();
    check(extent);
    extent.order = ++contents_.last_order;
    waiting_.push_back(extent);
    previous_ = extent;
  }

  void check(const Extent& extent) const {
    require(extent.offset <= kMaxOffset &&
            extent.end() - extent.offset <= kMaxOffset - extent.offset);
    require(extent.skip <= kMaxPartBytes && extent.bytes() <= kMaxPartBytes);
    require(extent.frame.position >= sizeof(Header) && extent.frame.position <= kMaxOffset &&
            extent.frame.end() <= header_.stored_bytes);
  }

  void require(bool sound) const {
    if (!sound) throw_damaged(storage_, "the index holds an impossible record");
  }

  Bytes take(uint64_t bytes) {
    require(bytes <= rest_.size());
    const Bytes taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }

  template <class Value>
  Value fixed() {
    Value value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  uint64_t number() {
    uint64_t value = 0;
    for (int shift = 0;; shift += 7) {
      const uint64_t byte = fixed<uint8_t>();
      require(shift < 63 || byte <= 1);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
  }

  uint64_t difference(uint64_t base) {
    const uint64_t folded = number();
    return base + ((folded >> 1) ^ (0 - (folded & 1)));
  }

  uint32_t part_size() {
    const uint64_t value = number();
    require(value > 0 && value <= kMaxPartBytes);
    return static_cast<uint32_t>(value);
  }

  const Storage& storage_;
  const Header& header_;
  Bytes rest_;
  Contents& contents_;
  std::vector<Extent> waiting_;
  Extent previous_;
};

Reference link_of(Bytes block) {
  Reference link;
  std::memcpy(&link, block.data(), sizeof link);
  return link;
}

}  // namespace

void BlockWriter::add(std::span<const Extent> oldest_first) {
  for (const Extent& extent : oldest_first) add(extent);
}

void BlockWriter::add(const Extent& extent) {
  if (bytes_.size() - block_start_ >= kBlockBytes) finish();
  const bool new_frame = extent.frame != previous_.frame;
  const bool strided = extent.count > 1;
  const bool skips = extent.skip != (new_frame ? 0 : previous_.skip + previous_.bytes());
  begin_record(kExtent | (new_frame ? kNewFrame : 0) | (strided ? kStrided : 0) |
               (skips ? kSkips : 0));
  put_difference(extent.offset, previous_.end());
  put_number(extent.length);
  if (strided) {
    put_number(extent.count);
    put_number(extent.stride);
  }
  if (new_frame) {
    put_difference(extent.frame.position, previous_.frame.end());
    put_number(extent.frame.bytes);
    put(bytes_of(extent.frame.checksum));
  }
  if (skips) put_number(extent.skip);
  previous_ = extent;
}

void BlockWriter::cut(uint64_t size) {
  begin_record(kCut);
  put_number(sizeof size);
  put(bytes_of(size));
}

void BlockWriter::describe(std::string_view description) {
  if (description.empty()) return;
  begin_record(kDescription);
  put_number(description.size());
  put(std::as_bytes(std::span(description)));
}

const Buffer& BlockWriter::finish() {
  if (bytes_.size() > block_start_) {
    last_ = refer_to(Bytes(bytes_).subspan(block_start_), position_ + block_start_);
    blocks_.push_back(last_);
    block_start_ = bytes_.size();
    previous_ = {};
  }
  return bytes_;
}

void BlockWriter::store(Storage& storage, Header& header) {
  storage.write(position_, finish());
  header.index = last_;
  header.stored_bytes = position_ + bytes_.size();
}

void BlockWriter::begin_record(uint8_t tag) {
  if (bytes_.size() == block_start_) put(bytes_of(last_));
  bytes_.push_back(std::byte{tag});
}

void BlockWriter::put_number(uint64_t number) {
  for (; number >= 0x80; number >>= 7) bytes_.push_back(static_cast<std::byte>(number | 0x80));
  bytes_.push_back(static_cast<std::byte>(number));
}

void BlockWriter::put_difference(uint64_t value, uint64_t base) {
  const uint64_t difference = value - base;
  put_number((difference << 1) ^ (0 - (difference >> 63)));
}

Buffer read_chain(const Storage& storage, const Header& header) {
  Buffer chain;
  Buffer block;
  uint64_t limit = header.stored_bytes;  // each block lies before the next, so a chain cannot loop
  for (Reference next = header.index; next.bytes > 0; next = link_of(block)) {
    if (next.bytes < sizeof(Reference) || next.position > limit || next.end() > limit) {
      throw_damaged(storage, "the index leads outside the file");
    }
    read_checked(storage, next, "index block", block);
    chain.insert(chain.end(), block.begin(), block.end());
    limit = next.position;
  }
  return chain;
}

Contents parse_chain(const Storage& storage, const Header& header, Bytes chain) {
  Contents contents;
  size_t end = 0;
  for (Reference next = header.index; next.bytes > 0;) {
    contents.blocks.push_back(next);
    next = link_of(chain.subspan(end));
    end += contents.blocks.back().bytes;
  }
  std::reverse(contents.blocks.begin(), contents.blocks.end());
  for (const Reference& block : contents.blocks) {
    end -= block.bytes;
    const Bytes records = chain.subspan(end, block.bytes).subspan(sizeof(Reference));
    BlockParser(storage, header, records, contents).parse();
  }
  return contents;
}

}  // namespace sluice::io
