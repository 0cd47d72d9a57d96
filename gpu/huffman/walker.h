// Finds a payload's lists and checks its structure, as engine/huffman/layout.cpp does. One thread
// does this, since each head follows from the one before it.
#pragma once

#include "gpu/huffman/decode_jobs.h"
#include "gpu/pack/payload.h"

namespace sluice::gpu::unhuff {

using huffman::Form;

SLUICE_GPU Form form_of(u32 head) { return static_cast<Form>(head & 3); }

// How many numbers the groups have.
SLUICE_GPU u32 listed_in(u64 groups) {
  return u32{pack::kGroup} * (count_ones(low_half(groups)) + count_ones(high_half(groups)));
}

SLUICE_GPU u64 unaligned(const u8* from, u32 bytes) {
  u64 value = 0;
  for (u32 k = 0; k < bytes; ++k) value |= u64{from[k]} << 8 * k;
  return value;
}

class Walker {
 public:
  // The layout's lists must be empty.
  SLUICE_GPU Walker(const u8* payload, u32 bytes, Layout& layout)
      : payload_(payload), bytes_(bytes), layout_(layout) {}

  SLUICE_GPU bool walk(Mapping mapping, const Tiling& tiling) {
    const u32 flags = next(1);
    carries_ = (flags & huffman::kCarriedFlag) != 0;
    read_predictor(flags);
    layout_.step = 0;
    if ((flags & huffman::kStepFlag) != 0) read_step(mapping, tiling.width);
    SLUICE_ROLLED
    for (u32 tile = 0; tile < tiling.tiles && sound_; ++tile) read_tile(mapping, tiling, tile);
    layout_.carried_at = carries_ ? used_ : 0;
    layout_.tail_at = used_ + (carries_ ? u32{huffman::kCarriedBookBytes} : 0);
    return sound_ && ((layout_.tail_at + tiling.tail + 15) & ~15U) == bytes_;
  }

 private:
  // Past the end it gives 0, and the walk fails on its length.
  SLUICE_GPU u64 next_wide(u32 bytes) {
    used_ += bytes;
    return used_ <= bytes_ ? unaligned(payload_ + used_ - bytes, bytes) : 0;
  }
  SLUICE_GPU u32 next(u32 bytes) { return low_half(next_wide(bytes)); }

  SLUICE_GPU void read_predictor(u32 flags) {
    layout_.distance_count = flags & huffman::kDistancesMask;
    sound_ = flags < 2 * huffman::kCarriedFlag && layout_.distance_count <= huffman::kMaxDistances;
    for (u32 k = 0; k < layout_.distance_count && sound_; ++k) {
      layout_.distances[k] = next(2);
      sound_ = layout_.distances[k] != 0;
    }
  }

  SLUICE_GPU void read_step(Mapping mapping, u32 width) {
    const auto step = layout_.step = as<double>(next_wide(8));
    sound_ &= (mapping == Mapping::grid32 || mapping == Mapping::grid64) &&
              step >= Format<u64>::power(pack::min_exponent(width)) &&
              step <= Format<u64>::power(pack::max_exponent(width) + 1);
  }

  SLUICE_GPU void read_list(List& list, u32 count, u32 values = 0) {
    const u32 head = next(huffman::kListHeadBytes);
    const u32 book = head & 255;
    const u32 bytes = head >> 8;
    sound_ &= book < huffman::kDictionaryBooks || (book == huffman::kCarriedBook && carries_) ||
              (book == huffman::kPlainBook && bytes == 4 * count);
    sound_ &= count != 0 && count <= 8 * bytes;
    list = {used_, static_cast<u16>(bytes), static_cast<u16>(count), static_cast<u16>(book),
            static_cast<u16>(values)};
    used_ += bytes;
  }

  // Returns how many there are.
  SLUICE_GPU u32 read_places(List& list, u32 count, u32 values = 0) {
    const u32 places = next(2);
    sound_ &= places <= count;
    read_list(list, places, values);
    return places;
  }

  // Returns whether escapes follow.
  SLUICE_GPU bool read_stream(u32 index, u32 count) {
    const u32 head = next(1);
    layout_.heads[index] = static_cast<u8>(head);
    if (form_of(head) == Form::groups) {
      const u64 groups = layout_.groups[index] = next_wide(8);
      sound_ &= groups >> (count - 1) / pack::kGroup <= 1;
      count = listed_in(groups);
    } else if (form_of(head) == Form::sparse) {
      count = read_places(layout_.lists[kPlaces][index], count);
    }
    if (form_of(head) != Form::zero) read_list(layout_.lists[kNumbers][index], count);
    return (head & huffman::kEscapesFlag) != 0;
  }

  SLUICE_GPU void read_tile(Mapping mapping, const Tiling& tiling, u32 tile) {
    bool more = false;
    SLUICE_ROLLED
    for (u32 stream = 0; stream < tiling.streams; ++stream) {
      sound_ &= !more;
      more = read_stream(tile * tiling.streams + stream, tiling.count(tile));
    }
    SLUICE_ROLLED
    for (u32 section = 0; more && section < kSections && pack::is_grid(mapping); ++section) {
      const u32 head = next(2);
      const u32 values = head & ~huffman::kAnotherSectionFlag;
      more = head != values;
      read_places(layout_.lists[kEdges + section][tile], tiling.count(tile), values);
      used_ += values * tiling.width;
    }
    sound_ &= !more;
  }

  const u8* payload_;
  u32 bytes_;
  Layout& layout_;
  u32 used_ = 0;
  bool carries_ = false;
  bool sound_ = true;
};

}  // namespace sluice::gpu::unhuff
