// A string of bits that one warp writes, a whole word at a time and without atomics.
#pragma once

#include "gpu/warp.h"

namespace sluice::gpu {

class BitWriter {
 public:
  // One lane's stretch of the string.
  class Part {
   public:
    SLUICE_GPU Part(u32* word, u32 used) : word_(word), used_(used) {}

    // At most 32 bits; none may be set above them.
    SLUICE_GPU void put(u32 bits, u32 count) {
      const u64 all = held_ | u64{bits} << used_;
      held_ = low_half(all);
      used_ += count;
      if (used_ < 32) return;
      *word_++ = held_;
      held_ = high_half(all);
      used_ -= 32;
    }

   private:
    friend BitWriter;
    u32* word_;
    u32 used_;
    u32 held_ = 0;
  };

  SLUICE_GPU explicit BitWriter(u32* words) : words_(words) {}

  // All lanes bring the same: at most 32 bits, with none set above them.
  SLUICE_GPU void put(u32 bits, u32 count) {
    const u64 all = held_ | u64{bits} << length_ % 32;
    const bool full = length_ % 32 + count >= 32;
    if (full && lane() == 0) words_[length_ / 32] = low_half(all);
    held_ = full ? high_half(all) : low_half(all);
    length_ += count;
  }
  SLUICE_GPU void put_wide(u64 bits, u32 count) {
    put(low_half(bits), least(count, 32U));
    if (count > 32) put(high_half(bits), count - 32);
  }

  // Each lane's `write` puts `own` bits, which end `through` bits from here. Pads to a whole byte.
  // The lane that fills a word stores it, and then adds what the lanes before it have left over.
  template <class Write>
  SLUICE_GPU void put_parts(u32 own, u32 through, Write write) {
    const u32 start = length_ + through - own;
    u32* const first = words_ + start / 32;
    Part part(first, start % 32);
    write(part);
    const bool filled = part.word_ != first;
    // Leftovers in one word share no bit, so that a difference of sums joins them.
    const u32 before = held_ + running_sum(part.held_) - part.held_;
    const u32 fillers = ballot(filled);
    const u32 earlier = fillers & bits_below(lane());
    const u32 spent = shuffle(before, bit_width(earlier) - 1);
    if (filled) *first |= before - (earlier != 0 ? spent : 0);
    const u32 all_spent = shuffle(before, bit_width(fillers) - 1);
    held_ = shuffle(before + part.held_, kLanes - 1) - (fillers != 0 ? all_spent : 0);
    length_ += shuffle(through, kLanes - 1);
    put(0, -length_ % 8);
  }

  // Returns the length in bytes. All lanes may then read the words, and one more.
  SLUICE_GPU u32 finish() const {
    if (lane() == 0) words_[length_ / 32] = held_;
    sync_warp();
    return length_ / 8;
  }

 private:
  u32* words_;
  u32 length_ = 0;
  u32 held_ = 0;  // the word that is not yet full
};

// By one warp, to any address. Reads the word after the last whole one.
SLUICE_GPU void copy_unaligned(const u32* from, u32 bytes, u8* to) {
  const u32 head = least(static_cast<u32>(-reinterpret_cast<uintptr_t>(to) % 4), bytes);
  const u32 words = (bytes - head) / 4;
  for (u32 i = lane(); i < words; i += kLanes) {
    place<u32>(to + head, i) = pick_bytes(from[i], from[i + 1], 0x3210 + 0x1111 * head);
  }
  const u32 odd = lane() < head ? lane() : lane() + 4 * words;
  if (odd < bytes) to[odd] = at<u8>(from, odd);
}

}  // namespace sluice::gpu
