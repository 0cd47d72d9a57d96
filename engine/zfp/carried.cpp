#include "engine/zfp/carried.h"

#include "engine/multilevel/payload_reader.h"

namespace sluice::zfp {
namespace {

using multilevel::PayloadReader;

void add_number(std::vector<std::byte>& list, size_t number) {
  for (; number >= 128; number >>= 7) list.push_back(static_cast<std::byte>(number | 128));
  list.push_back(static_cast<std::byte>(number));
}

size_t take_number(PayloadReader& reader) {
  size_t number = 0;
  for (int shift = 0; shift < 28; shift += 7) {
    const size_t byte = reader.get<uint8_t>();
    number |= (byte & 127) << shift;
    if (byte < 128) return number;
  }
  throw_damaged_frame("a run of exact values is too long");
}

void restore_list(PayloadReader& reader, size_t width, MutableBytes block) {
  Bytes value;
  size_t at = 0;
  while (const size_t code = take_number(reader)) {
    at += take_number(reader);
    if (code % 2 == 1) value = reader.take(width);
    const size_t end = at + code / 2;
    if (value.empty() || end > block.size() / width) {
      throw_damaged_frame("a run of exact values is out of place");
    }
    for (; at < end; ++at) std::memcpy(&block[at * width], value.data(), width);
  }
}

}  // namespace

std::vector<std::byte> carried_list(std::span<const uint32_t> positions, Bytes block,
                                    size_t width) {
  const auto bits_at = [&](size_t at) -> uint64_t {
    return width == 4 ? load<uint32_t>(&block[at * 4]) : load<uint64_t>(&block[at * 8]);
  };
  std::vector<std::byte> list;
  size_t end = 0;  // of the run before
  for (size_t i = 0; i < positions.size();) {
    const size_t first = positions[i];
    size_t length = 1;
    for (++i; i < positions.size() && positions[i] == first + length; ++i, ++length) {
      if (bits_at(positions[i]) != bits_at(first)) break;
    }
    const bool changes = end == 0 || bits_at(first) != bits_at(end - 1);
    add_number(list, 2 * length + (changes ? 1 : 0));
    add_number(list, first - end);
    const Bytes value = block.subspan(first * width, changes ? width : 0);
    list.insert(list.end(), value.begin(), value.end());
    end = first + length;
  }
  if (!list.empty()) add_number(list, 0);
  return list;
}

void restore_carried(Bytes lists, size_t width, MutableBytes block) {
  PayloadReader reader(lists);
  for (int list = 0; list < 2 && reader.left() > 0; ++list) restore_list(reader, width, block);
  if (reader.left() > 0) throw_damaged_frame("it has too many lists of exact values");
}

}  // namespace sluice::zfp
