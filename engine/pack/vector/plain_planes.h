// Bit planes for targets that can neither transpose bits nor compress lanes in one instruction.
// Part of a target: see lanes.h.
#pragma once

// Interleaves two vectors, then trades the bits of the first that `kMask` leaves out for those of
// the second that it keeps.
template <int kShift, uint16_t kMask>
SLUICE_INLINE Pair<U16> trade_bits(Pair<U16> pair) {
  const auto [first, second] = zip_groups(pair.first, pair.second);
  const U16 change = (first >> kShift ^ second) & kMask;
  return {first ^ change << kShift, second ^ change};
}

// Transposes the 8 by 8 bits of each group's even bytes, and of its odd ones; its own inverse.
SLUICE_INLINE Batch transpose_bits(Batch batch) {
  for (size_t k = 0; k < batch.size(); k += 2) {
    Pair<U16> pair{as<U16>(batch[k]), as<U16>(batch[k + 1])};
    pair = trade_bits<1, 0x5555>(trade_bits<2, 0x3333>(trade_bits<4, 0x0f0f>(pair)));
    pair = zip_groups(pair.first, pair.second);
    batch[k] = as<U8>(pair.first);
    batch[k + 1] = as<U8>(pair.second);
  }
  return batch;
}

SLUICE_INLINE Batch to_planes(Batch batch) {
  const Group zipped{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  for (U8& bytes : batch) bytes = shuffle_groups(bytes, zipped);
  return transpose_bits(batch);
}

SLUICE_INLINE Batch from_planes(Batch batch) {
  const Group unzipped{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
  batch = transpose_bits(batch);
  for (U8& bytes : batch) bytes = shuffle_groups(bytes, unzipped);
  return batch;
}

// Writes each group's planes up to its width.
SLUICE_INLINE void put_planes(const uint8_t* planes, const GroupBytes& widths, std::byte* out) {
#pragma GCC unroll 16
  for (size_t group = 0; group < kGroups; ++group) {
    write(out, read<Group>(planes + group * kGroup));
    out += size_t{2} * widths[group];
  }
}

// Row w keeps the first w planes of a group.
alignas(kGroup) inline constexpr auto kPlaneMasks = [] {
  std::array<std::array<uint16_t, 8>, 9> masks{};
  for (size_t width = 0; width < masks.size(); ++width) {
    for (size_t plane = 0; plane < width; ++plane) masks[width][plane] = 0xffff;
  }
  return masks;
}();

// The way back, a batch at a time.
struct PlaneReader {
  GroupBytes lengths;

  SLUICE_INLINE explicit PlaneReader(const GroupBytes& widths) : lengths(widths) {
    for (uint8_t& length : lengths) length *= 2;
    // Loads of single bytes are cheaper than the extractions that compilers make of them.
    asm("" : "+m"(lengths));
  }

  SLUICE_INLINE Batch next(size_t group, const std::byte*& in) const {
    Batch batch;
    for (U8& vector : batch) {
      Groups planes;
      Groups masks;
      for (size_t k = 0; k < kVectorGroups; ++k) {
        const size_t length = lengths[group++];
        planes[k] = read<Group>(in);
        masks[k] = read<Group>(reinterpret_cast<const std::byte*>(&kPlaneMasks) + 8 * length);
        in += length;
      }
      vector = join_groups(planes) & join_groups(masks);
    }
    return batch;
  }
};
