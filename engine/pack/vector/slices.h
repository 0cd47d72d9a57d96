// One byte of each of a tile's residuals, to bit planes and back. Part of a target: see lanes.h.
#pragma once

using WidthBytes = std::array<uint8_t, kGroups>;

// Transposes the 8 by 8 bits of each 64-bit lane; its own inverse.
SLUICE_INLINE U8 transpose_bits(U8 bytes) {
  U64 x = as<U64>(bytes);
  U64 swap = (x ^ x >> 7) & 0x00aa00aa00aa00aa;
  x ^= swap ^ swap << 7;
  swap = (x ^ x >> 14) & 0x0000cccc0000cccc;
  x ^= swap ^ swap << 14;
  swap = (x ^ x >> 28) & 0x00000000f0f0f0f0;
  return as<U8>(x ^ swap ^ swap << 28);
}

SLUICE_INLINE U8 to_planes(U8 bytes) {
  return shuffle_groups(transpose_bits(bytes),
                        Group{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15});
}

SLUICE_INLINE U8 from_planes(U8 planes) {
  return transpose_bits(
      shuffle_groups(planes, Group{0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15}));
}

// `lengths` are the groups' sizes in bytes, twice their widths. The planes follow a dense table.
inline SliceForm finish_slice(const WidthBytes& lengths, size_t plane_bytes, std::byte*& out) {
  uint64_t present = 0;
  for (size_t i = 0; i < kGroups; i += kVectorBytes) {
    present |= top_bits(as<U8>(read<U8>(&lengths[i]) != 0)) << i;
  }
  if (static_cast<size_t>(__builtin_popcountll(present)) > kMaxSparseGroups) {
    for (size_t i = 0; i < kDenseTableBytes; i += sizeof(uint64_t)) {
      write(out + i,
            read<uint64_t>(&lengths[i]) >> 1 | read<uint64_t>(&lengths[i + kDenseTableBytes]) << 3);
    }
    out += kDenseTableBytes + plane_bytes;
    return SliceForm::dense;
  }
  const std::byte* planes = out + kDenseTableBytes;
  write(out, present);
  out += sizeof present;
  while (present != 0) {
    uint64_t nibbles = 0;
    unsigned bits = 0;
    for (; present != 0 && bits < 64; present &= present - 1, bits += 4) {
      nibbles |= uint64_t{lengths[__builtin_ctzll(present)]} >> 1 << bits;
    }
    write(out, nibbles);
    out += divide_up(bits, 16) * sizeof(uint16_t);
  }
  std::memmove(out, planes, plane_bytes);
  out += plane_bytes;
  return SliceForm::sparse;
}

inline SliceForm put_raw_slice(const uint8_t* slice, std::byte*& out) {
  for (size_t i = 0; i < kTile; i += kVectorBytes) write(out + i, read<U8>(slice + i));
  out += kTile;
  return SliceForm::raw;
}

inline SliceForm encode_slice(const uint8_t* slice, std::byte*& out) {
  WidthBytes lengths;
  std::byte* const planes = out + kDenseTableBytes;
  size_t plane_bytes = 0;
#pragma GCC unroll 2
  for (size_t group = 0; group < kGroups; group += kVectorGroups) {
    const U8 vector = to_planes(read<U8>(slice + group * kGroup));
    const auto groups = split_groups(vector);
    const auto sizes = plane_bytes_of(as<U16>(vector));
    for (size_t k = 0; k < kVectorGroups; ++k) {
      write(planes + plane_bytes, groups[k]);
      lengths[group + k] = static_cast<uint8_t>(sizes[k]);
      plane_bytes += sizes[k];
    }
  }
  if (plane_bytes == 0) return SliceForm::zero;
  if (kDenseTableBytes + plane_bytes >= kTile) return put_raw_slice(slice, out);
  return finish_slice(lengths, plane_bytes, out);
}

// True if every group needs all its planes, as in the low bytes of lossless data.
inline bool is_noise(const uint8_t* slice) {
  for (size_t i = 0; i < kTile; i += kVectorBytes) {
    const uint64_t bits = top_bits(read<U8>(slice + i));
    for (size_t k = 0; k < kVectorGroups; ++k) {
      if (static_cast<uint16_t>(bits >> (kGroup * k)) == 0) return false;
    }
  }
  return true;
}

// Returns the start of the planes, or null if the table passes `end`.
inline const std::byte* read_widths(SliceForm form, const std::byte* in, const std::byte* end,
                                    WidthBytes& widths) {
  if (form == SliceForm::dense) {
    for (size_t i = 0; i < kDenseTableBytes; i += kGroup) {
      write(&widths[i], read<Group>(in + i) & 15);
      write(&widths[i + kDenseTableBytes], read<Group>(in + i) >> 4);
    }
    return static_cast<size_t>(end - in) < kDenseTableBytes ? nullptr : in + kDenseTableBytes;
  }
  widths = {};
  size_t count = 0;
  const std::byte* nibbles = in + sizeof(uint64_t);
  for (auto present = read<uint64_t>(in); present != 0; present &= present - 1, ++count) {
    widths[__builtin_ctzll(present)] = read<uint8_t>(nibbles + count / 2) >> (count % 2 * 4) & 15;
  }
  const size_t bytes = sizeof(uint64_t) + divide_up(count, 4) * sizeof(uint16_t);
  return static_cast<size_t>(end - in) < bytes ? nullptr : in + bytes;
}

inline bool planes_fit(const WidthBytes& widths, size_t room) {
  Group sum{};
  Group widest{};
  for (size_t i = 0; i < kGroups; i += kGroup) {
    sum += read<Group>(&widths[i]);
    widest = greater(widest, read<Group>(&widths[i]));
  }
  const auto wrong = as<Pair<uint64_t>>(widest > 8);
  const auto halves = as<Pair<uint64_t>>(sum);
  const uint64_t bytes = halves.first + halves.second;
  const uint64_t pairs = (bytes & 0x00ff00ff00ff00ff) + (bytes >> 8 & 0x00ff00ff00ff00ff);
  return (wrong.first | wrong.second) == 0 && 2 * (pairs * 0x0001000100010001 >> 48) <= room;
}

// Row w keeps the first w planes of a group.
alignas(kGroup) inline constexpr auto kPlaneMasks = [] {
  std::array<std::array<uint16_t, 8>, 9> masks{};
  for (size_t width = 0; width < masks.size(); ++width) {
    for (size_t plane = 0; plane < width; ++plane) masks[width][plane] = 0xffff;
  }
  return masks;
}();

// Decodes a dense or sparse slice; `kSigned` also undoes the zigzag. Returns its end, or null.
template <bool kSigned>
const std::byte* decode_slice(SliceForm form, const std::byte* in, const std::byte* end,
                              uint8_t* slice) {
  WidthBytes widths;
  in = read_widths(form, in, end, widths);
  if (in == nullptr || !planes_fit(widths, end - in)) return nullptr;
#pragma GCC unroll 2
  for (size_t group = 0; group < kGroups; group += kVectorGroups) {
    Groups groups;
    for (size_t k = 0; k < kVectorGroups; ++k) {
      const size_t width = widths[group + k];
      groups[k] = read<Group>(in) & read<Group>(&kPlaneMasks[width]);
      in += 2 * width;
    }
    U8 bytes = from_planes(join_groups(groups));
    if (kSigned) bytes = bytes >> 1 ^ -(bytes & 1);
    write(slice + group * kGroup, bytes);
  }
  return in;
}
