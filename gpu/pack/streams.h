// One stream of one tile, by one warp. Every part of a tile is a whole number of u16, called units.
#pragma once

#include "gpu/pack/words.h"

namespace sluice::gpu {

using pack::SliceForm;

inline constexpr u32 kRawUnits = kTile / 2;
inline constexpr u32 kDenseUnits = pack::kDenseTableBytes / 2;

// A lane's 32 bytes of a slice: byte c of word r belongs to element 8c + r. Transposed, word p is
// plane p of the lane's first group in its low half, and of the second in its high half.
struct SliceBytes {
  u32 word[8];

  SLUICE_GPU void transpose() {
    swap_bits<1>(0x55555555);
    swap_bits<2>(0x33333333);
    swap_bits<4>(0x0f0f0f0f);
  }

 private:
  template <u32 kDistance>
  SLUICE_GPU void swap_bits(u32 mask) {
    SLUICE_UNROLL
    for (u32 r = 0; r < 8; ++r) {
      if ((r & kDistance) != 0) continue;
      const u32 low = word[r];
      const u32 high = word[r | kDistance];
      word[r] = (low & mask) | (high << kDistance & ~mask);
      word[r | kDistance] = (low >> kDistance & mask) | (high & ~mask);
    }
  }
};

using LaneWords = u32[kLanes];

SLUICE_GPU void load_lane(LaneWords& words) {
  SLUICE_UNROLL
  for (u32 j = 0; j < 8; ++j) {
    const Quad quad = at<Quad>(lane_words(), j);
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) words[4 * j + k] = quad.item[k];
  }
}

SLUICE_GPU void store_lane(const LaneWords& words) {
  SLUICE_UNROLL
  for (u32 j = 0; j < kLanes; j += 4) {
    place<Quad>(lane_words() + j) = {{words[j], words[j + 1], words[j + 2], words[j + 3]}};
  }
}

// A u64 with a bit for each group, from each lane's two.
SLUICE_GPU u64 group_bits(bool first, bool second) {
  return warp_or(u64{(first ? 1U : 0U) | (second ? 2U : 0U)} << 2 * lane());
}
SLUICE_GPU void put_group_bits(u64 bits, u16* out) {
  if (lane() < 4) out[lane()] = static_cast<u16>(bits >> 16 * lane());
}

// What a lane needs of such a u64.
struct GroupBits {
  bool first, second;
  u32 before, total;

  SLUICE_GPU explicit GroupBits(const u16* in) {
    const u32 own = in[lane() / 8] >> lane() % 8 * 2;
    first = (own & 1) != 0;
    second = (own & 2) != 0;
    const u32 firsts = ballot(first);
    const u32 seconds = ballot(second);
    before = count_ones(firsts & bits_below(lane())) + count_ones(seconds & bits_below(lane()));
    total = count_ones(firsts) + count_ones(seconds);
  }
};

// `before` counts the groups of earlier lanes that have a width, and `used` all that do.
SLUICE_GPU u32 put_sparse_table(u32 first, u32 second, u32 before, u32 used, u16* out) {
  put_group_bits(group_bits(first != 0, second != 0), out);
  const u64 nibbles = u64{first == 0 ? second : first | second << 4} << before % 8 * 4;
  SLUICE_ROLLED
  for (u32 part = 0; 8 * part < used; ++part) {
    const u32 own = part == before / 8 ? low_half(nibbles) : 0;
    const u32 all = warp_or(part == before / 8 + 1 ? high_half(nibbles) : own);
    if (lane() < 2 && 8 * part + 4 * lane() < used) {
      out[4 + 2 * part + lane()] = static_cast<u16>(all >> 16 * lane());
    }
  }
  return 4 + (used + 3) / 4;
}

// Writes a slice that is not all zeros, given the widths of the lane's groups.
SLUICE_GPU SliceForm put_slice(SliceBytes& bytes, u32 first, u32 second, u16*& out) {
  const u32 own = first + second + ((least(first, 1U) + least(second, 1U)) << 16);
  const u32 sum = running_sum(own);
  const u32 total = shuffle(sum, kLanes - 1);
  const u32 planes = total & 0xffff;
  if (kDenseUnits + planes >= kRawUnits) {
    SLUICE_UNROLL
    for (u32 i = 0; i < kLanes; i += 2) {
      const u32 pair = pick_bytes(bytes.word[i % 8], bytes.word[i % 8 + 1], 0x40 + i / 8 * 0x11);
      out[16 * lane() + i / 2] = static_cast<u16>(pair);
    }
    out += kRawUnits;
    return SliceForm::raw;
  }
  const bool sparse = total >> 16 <= pack::kMaxSparseGroups;
  if (sparse) {
    out += put_sparse_table(first, second, (sum - own) >> 16, total >> 16, out);
  } else {
    const u32 pair = first | second << 8;
    const u32 later = shuffle(pair, lane() + kDenseUnits);
    if (lane() < kDenseUnits) out[lane()] = static_cast<u16>(pair | later << 4);
    out += kDenseUnits;
  }
  bytes.transpose();
  u16* mine = out + ((sum - own) & 0xffff);
  SLUICE_UNROLL
  for (u32 p = 0; p < 8; ++p) {
    if (p < first) mine[p] = static_cast<u16>(bytes.word[p]);
    if (p < second) mine[first + p] = static_cast<u16>(bytes.word[p] >> 16);
  }
  out += planes;
  return sparse ? SliceForm::sparse : SliceForm::dense;
}

SLUICE_GPU void load_residuals(u32 lag, LaneWords& residuals) {
  load_lane(residuals);
  if (lag == 1) {
    const u32 before = shuffle(residuals[kLanes - 1], lane() - 1);
    SLUICE_UNROLL
    for (u32 k = kLanes - 1; k > 0; --k) residuals[k] -= residuals[k - 1];
    residuals[0] = lane() == 0 ? 0 : residuals[0] - before;
  } else if (lag != 0) {
    const u32* own = lane_words() - lag;
    // The first lane takes its seeds from themselves; the others reach across the padding.
    const u32* earlier = lane() == 0 ? lane_words() : own - 4;
    SLUICE_UNROLL
    for (u32 k = 0; k < kLanes; ++k)
      residuals[k] -= k < pack::kMaxLag && k < lag ? earlier[k] : own[k];
  }
}

// Continues a short tile in such a way that the residuals past its end are 0, as are the seeds.
SLUICE_GPU void continue_tile(u32 lag, u32 count) {
  u32* words = warp_words();
  for (u32 i = count + lane(); i < kTile; i += kLanes) {
    const u32 back = lag == 0 ? kTile : ((i - count) / lag + 1) * lag;
    words[padded(i)] = back > i ? 0 : words[padded(i - back)];
  }
  sync_warp();
}

// Replaces the warp's words by their stream, and returns its units.
SLUICE_GPU u32 encode_stream(u32 lag, u32 count) {
  if (count < kTile) continue_tile(lag, count);
  LaneWords z;
  load_residuals(lag, z);
  const u32 seed = lane() < lag ? warp_words()[lane()] : 0;
  u32 any = 0;
  SLUICE_UNROLL
  for (u32 k = 0; k < kLanes; ++k) any |= z[k];
  sync_warp();
  any = warp_or(any);
  const u32 shift = any == 0 ? 0 : low_zeros(any);
  if (shift != 0) {
    SLUICE_UNROLL
    for (u32 k = 0; k < kLanes; ++k) z[k] = static_cast<u32>(static_cast<int32_t>(z[k]) >> shift);
  }
  u32 groups[2] = {};
  SLUICE_UNROLL
  for (u32 k = 0; k < kLanes; ++k) {
    z[k] = z[k] << 1 ^ static_cast<u32>(static_cast<int32_t>(z[k]) >> 31);
    groups[k / pack::kGroup] |= z[k];
  }
  u16* const start = &place<u16>(warp_words());
  u16* out = start + 1;
  u32 header = shift << pack::kShiftPosition;
  if (ballot(seed != 0) != 0) {
    header |= pack::kSeedsFlag;
    const u32 half = shuffle(seed, lane() / 2) >> lane() % 2 * 16;
    if (lane() < 2 * lag) out[lane()] = static_cast<u16>(half);
    out += 2 * lag;
  }
  SLUICE_ROLLED
  for (u32 left = warp_or(groups[0] | groups[1]), k = 0; left != 0; left >>= 8, ++k) {
    if ((left & 255) == 0) continue;
    SliceBytes bytes;
    SLUICE_UNROLL
    for (u32 r = 0; r < 8; ++r) {
      bytes.word[r] = pick_bytes(pick_bytes(z[r], z[8 + r], 0x40 + 0x11 * k),
                                 pick_bytes(z[16 + r], z[24 + r], 0x40 + 0x11 * k), 0x5410);
    }
    const SliceForm form = put_slice(bytes, bit_width(groups[0] >> 8 * k & 255),
                                     bit_width(groups[1] >> 8 * k & 255), out);
    header |= static_cast<u32>(form) << 2 * k;
  }
  if (lane() == 0) *start = static_cast<u16>(header);
  sync_warp();
  return static_cast<u32>(out - start);
}

// The rest of a tile, the same in all lanes.
struct Reader {
  const u16* next;
  u32 left;

  // Null if there are not so many units.
  SLUICE_GPU const u16* take(u32 units) {
    if (units > left) return nullptr;
    left -= units;
    next += units;
    return next - units;
  }
};

SLUICE_GPU bool read_widths(SliceForm form, Reader& reader, u32& first, u32& second) {
  const u16* table = reader.take(form == SliceForm::dense ? kDenseUnits : 4);
  if (table == nullptr) return false;
  if (form == SliceForm::dense) {
    const u32 pair = table[lane() % kDenseUnits] >> lane() / kDenseUnits * 4;
    first = pair & 15;
    second = pair >> 8 & 15;
  } else {
    const GroupBits present(table);
    const u16* nibbles = reader.take((present.total + 3) / 4);
    if (nibbles == nullptr) return false;
    const auto nibble = [&](u32 i) { return nibbles[i / 4] >> i % 4 * 4 & 15U; };
    first = present.first ? nibble(present.before) : 0;
    second = present.second ? nibble(present.before + present.first) : 0;
  }
  return ballot(most(first, second) > 8) == 0;
}

SLUICE_GPU bool read_slice(SliceForm form, Reader& reader, SliceBytes& bytes) {
  if (form == SliceForm::raw) {
    const u16* raw = reader.take(kRawUnits);
    if (raw == nullptr) return false;
    raw += 16 * lane();
    SLUICE_UNROLL
    for (u32 r = 0; r < 4; ++r) {
      const u32 low = raw[r] | u32{raw[4 + r]} << 16;
      const u32 high = raw[8 + r] | u32{raw[12 + r]} << 16;
      bytes.word[2 * r] = pick_bytes(low, high, 0x6420);
      bytes.word[2 * r + 1] = pick_bytes(low, high, 0x7531);
    }
    return true;
  }
  u32 first = 0;
  u32 second = 0;
  if (!read_widths(form, reader, first, second)) return false;
  const u32 sum = running_sum(first + second);
  const u16* planes = reader.take(shuffle(sum, kLanes - 1));
  if (planes == nullptr) return false;
  planes += sum - first - second;
  SLUICE_UNROLL
  for (u32 p = 0; p < 8; ++p) {
    bytes.word[p] = (p < first ? planes[p] : 0U) | (p < second ? planes[first + p] : 0U) << 16;
  }
  bytes.transpose();
  return true;
}

// Sums the warp's words at a distance of `lag`. Each lane takes a stretch of one field.
SLUICE_GPU void sum_fields(u32 lag, u32 seed) {
  const u32 stretches = kLanes / lag;
  const u32 length = (kTile + stretches * lag - 1) / (stretches * lag) * lag;
  const u32 first = lane() / lag * length + lane() % lag;
  const u32 end = least(first + length, kTile);
  u32* words = warp_words();
  sync_warp();
  u32 own = 0;
  for (u32 i = first; i < end; i += lag) own += words[padded(i)];
  u32 sum = running_sum(own + seed, lag) - own;
  for (u32 i = first; i < end; i += lag) words[padded(i)] = sum += words[padded(i)];
}

// Fills the warp's words. Returns false if the stream is malformed.
SLUICE_GPU bool decode_stream(u32 lag, Reader& reader) {
  const u16* start = reader.take(1);
  if (start == nullptr || *start >= 2 * pack::kSeedsFlag) return false;
  const u32 header = *start;
  u32 seed = 0;
  if ((header & pack::kSeedsFlag) != 0) {
    const u16* seeds = reader.take(2 * lag);
    if (seeds == nullptr) return false;
    if (lane() < lag) seed = seeds[2 * lane()] | u32{seeds[2 * lane() + 1]} << 16;
  }
  LaneWords z = {};
  SLUICE_ROLLED
  for (u32 forms = header & 255, k = 0; forms != 0; forms >>= 2, ++k) {
    if (forms % 4 == 0) continue;
    SliceBytes bytes;
    if (!read_slice(static_cast<SliceForm>(forms % 4), reader, bytes)) return false;
    SLUICE_UNROLL
    for (u32 i = 0; i < kLanes; ++i) {
      z[i] = pick_bytes(z[i], bytes.word[i % 8], 0x3210 + ((4 + i / 8 - k) << 4 * k));
    }
  }
  const u32 factor = 1U << (header >> pack::kShiftPosition & 31);
  SLUICE_UNROLL
  for (u32 i = 0; i < kLanes; ++i) z[i] = (z[i] >> 1 ^ low_bit_spread(z[i])) * factor;
  if (lag == 1) {
    SLUICE_UNROLL
    for (u32 i = 1; i < kLanes; ++i) z[i] += z[i - 1];
    const u32 before = running_sum(z[kLanes - 1] + seed) - z[kLanes - 1];
    SLUICE_UNROLL
    for (u32 i = 0; i < kLanes; ++i) z[i] += before;
  }
  sync_warp();
  store_lane(z);
  if (lag > 1) sum_fields(lag, seed);
  return true;
}

}  // namespace sluice::gpu
