// Bit planes for targets that can neither transpose bits nor compress lanes in one instruction.
// Part of a target: see lanes.h.
#pragma once

SLUICE_INLINE void zip_pairs(Block& block) {
  for (size_t k = 0; k < block.size(); k += 2) {
    const auto [first, second] = zip_groups(as<U16>(block[k]), as<U16>(block[k + 1]));
    block[k] = as<U8>(first);
    block[k + 1] = as<U8>(second);
  }
}

// In each pair of vectors, trades the bits of the first that `kMask` leaves out for those of the
// second that it keeps.
template <int kShift, uint16_t kMask>
SLUICE_INLINE void trade_bits(Block& block) {
  std::array<U16, kBlockVectors / 2> changes;
  for (size_t k = 0; k < changes.size(); ++k) changes[k] = as<U16>(block[2 * k]) >> kShift;
  for (size_t k = 0; k < changes.size(); ++k) changes[k] ^= as<U16>(block[2 * k + 1]);
  for (size_t k = 0; k < changes.size(); ++k) changes[k] &= kMask;
  for (size_t k = 0; k < changes.size(); ++k) block[2 * k + 1] ^= as<U8>(changes[k]);
  for (size_t k = 0; k < changes.size(); ++k) block[2 * k] ^= as<U8>(changes[k] << kShift);
}

// Transposes the 8 by 8 bits of each group's even bytes, and of its odd ones; its own inverse.
// Each zip puts the next bit of a byte's place into the choice of vector.
SLUICE_INLINE Block transpose_bits(Block block) {
  zip_pairs(block);
  trade_bits<4, 0x0f0f>(block);
  zip_pairs(block);
  trade_bits<2, 0x3333>(block);
  zip_pairs(block);
  trade_bits<1, 0x5555>(block);
  zip_pairs(block);
  return block;
}

SLUICE_INLINE Block to_planes(Block block) {
  const Group zipped{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  for (U8& bytes : block) bytes = shuffle_groups(bytes, zipped);
  return transpose_bits(block);
}

SLUICE_INLINE Block from_planes(Block block) {
  const Group unzipped{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15};
  block = transpose_bits(block);
  for (U8& bytes : block) bytes = shuffle_groups(bytes, unzipped);
  return block;
}

// Row w keeps the first w planes of a group.
alignas(kGroup) inline constexpr auto kPlaneMasks = [] {
  std::array<std::array<uint16_t, 8>, 9> masks{};
  for (size_t width = 0; width < masks.size(); ++width) {
    for (size_t plane = 0; plane < width; ++plane) masks[width][plane] = 0xffff;
  }
  return masks;
}();

// Writes and reads blocks of planes, each group's up to its width.
struct PlaneLayout {
  GroupBytes lengths;

  // NOLINTNEXTLINE(*-member-init)
  SLUICE_INLINE explicit PlaneLayout(const GroupBytes& widths) {
    for (size_t i = 0; i < kGroups; i += kVectorBytes) write(&lengths[i], read<U8>(&widths[i]) * 2);
    // Loads of single bytes are cheaper than the extractions that compilers make of them.
    asm("" : "+m"(lengths));
  }

  SLUICE_INLINE void put(size_t group, const Block block, std::byte*& out) const {
#pragma GCC unroll 8
    for (const U8 vector : block) {
      for (const Group planes : split_groups(vector)) {
        write(out, planes);
        out += lengths[group++];
      }
    }
  }

  SLUICE_INLINE Block take(size_t group, const std::byte*& in) const {
    Block block;
#pragma GCC unroll 8
    for (U8& vector : block) {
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
    return block;
  }
};
