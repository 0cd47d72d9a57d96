// Decodes one list, in one thread.
#pragma once

#include "gpu/huffman/code_tables.h"

namespace sluice::gpu::unhuff {

// A damaged list may run far past its end, where the payload's last word then repeats.
class ListReader {
 public:
  SLUICE_GPU ListReader(const u8* payload, u32 payload_bytes, const List& list, const u16* table)
      : payload_(payload),
        table_(table),
        last_word_(payload_bytes / 4 - 1),
        end_byte_(list.first_byte + list.bytes),
        word_(list.first_byte / 4),
        bit_(list.first_byte % 4 * 8),
        low_(load(word_)),
        high_(load(word_ + 1)),
        ahead_(load(word_ + 2)) {}

  SLUICE_GPU u32 next() {
    const u32 entry = table_[window() % (1U << kLongestCode)];
    const u32 raw = entry >> 4 & 63;
    u32 length = entry & 15;
    if (length + raw > 32) {
      skip(length);
      length = 0;
    }
    const u32 bits = window() >> length;
    skip(length + raw);
    return low_half(u64{entry >> 10} << raw | (bits & ~(~u64{0} << raw)));
  }

  [[nodiscard]] SLUICE_GPU bool at_end() const { return 4 * word_ + (bit_ + 7) / 8 == end_byte_; }

 private:
  SLUICE_GPU u32 load(u32 word) const { return at<u32>(payload_, least(word, last_word_)); }
  SLUICE_GPU u32 window() const { return low_half(joined(low_, high_) >> bit_); }

  // At most 32. The load is a word ahead, so that the next code does not wait for it.
  SLUICE_GPU void skip(u32 bits) {
    bit_ += bits;
    if (bit_ < 32) return;
    bit_ -= 32;
    low_ = high_;
    high_ = ahead_;
    ahead_ = load(++word_ + 2);
  }

  const u8* payload_;
  const u16* table_;
  u32 last_word_, end_byte_;
  u32 word_, bit_;
  u32 low_, high_, ahead_;
};

// These two return false if the list is malformed. A call keeps spills out of the longest loop.
SLUICE_GPU_CALL bool read_numbers(ListReader reader, u32 count, u32* numbers) {
  SLUICE_ROLLED
  for (u32 i = 0; i < count / 4; ++i) {
    Quad four;
    SLUICE_UNROLL
    for (u32& number : four.item) number = reader.next();
    place<Quad>(numbers, i) = four;
  }
  SLUICE_ROLLED
  for (u32 i = count & ~3U; i < count; ++i) numbers[i] = reader.next();
  return reader.at_end();
}

// Sets a bit for each place, in a mask of a whole tile.
SLUICE_GPU bool read_gaps(ListReader reader, u32 count, u32 elements, u32* mask) {
  for (u32 i = 0; i < kLanes / 4; ++i) place<Quad>(mask, i) = {};
  u32 after = 0;
  u32 word = 0;
  u32 bits = 0;
  SLUICE_ROLLED
  for (u32 i = 0; i < count; ++i) {
    const u32 gap = reader.next();
    if (gap == 0 || gap > elements - after) return false;
    after += gap;
    if ((after - 1) / 32 != word) bits = 0;
    word = (after - 1) / 32;
    bits |= 1U << (after - 1) % 32;
    mask[word] = bits;
  }
  return reader.at_end();
}

}  // namespace sluice::gpu::unhuff
