// One byte of each of a tile's residuals, to bit planes and back. Part of a target: see lanes.h.
#pragma once

inline size_t count_plane_bytes(const GroupBytes& widths) {
  Group sum{};
  for (size_t i = 0; i < kGroups; i += kGroup) sum += read<Group>(&widths[i]);
  using Halves = uint64_t __attribute__((vector_size(kGroup)));
  const uint64_t bytes = as<Halves>(sum)[0] + as<Halves>(sum)[1];
  const uint64_t pairs = (bytes & 0x00ff00ff00ff00ff) + (bytes >> 8 & 0x00ff00ff00ff00ff);
  return 2 * (pairs * 0x0001000100010001 >> 48);
}

inline SliceForm put_raw_slice(const uint8_t* slice, std::byte*& out) {
  // Stores that straddle vectors at odd places are several times slower than such loads.
  std::byte* const to = out;
  const size_t skip = -reinterpret_cast<uintptr_t>(to) % kVectorBytes;
  constexpr size_t kLast = kTile - kVectorBytes;
  write(to, read<U8>(slice));
#pragma GCC unroll 32
  for (size_t i = 0; i < kLast; i += kVectorBytes) write(to + skip + i, read<U8>(slice + skip + i));
  write(to + kLast, read<U8>(slice + kLast));
  out += kTile;
  return SliceForm::raw;
}

// Byte j of each group of the result is the OR of that group of vector j * kStep of `from`.
template <size_t kStep = 1>
SLUICE_INLINE U8 or_of_groups(const uint8_t* from) {
  if constexpr (kStep == kGroup) {
    return read<U8>(from);
  } else {
    const auto [low, high] = zip_groups(or_of_groups<2 * kStep>(from),
                                        or_of_groups<2 * kStep>(from + kStep * kVectorBytes));
    return low | high;
  }
}

// Returns a bit for each group whose width is not 0.
SLUICE_INLINE uint64_t find_widths(const uint8_t* slice, GroupBytes& widths) {
  uint64_t present = 0;
  for (size_t group = 0; group < kGroups; group += kVectorBytes) {
    const U8 used = interleave_groups(or_of_groups(slice + group * kGroup));
    const U8 low = look_up(Group{0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4}, used & 15);
    const U8 high = look_up(Group{0, 5, 6, 6, 7, 7, 7, 7, 8, 8, 8, 8, 8, 8, 8, 8}, used >> 4);
    write(&widths[group], greater(low, high));
    present |= top_bits(as<U8>(used != 0)) << group;
  }
  return present;
}

// Writes the planes of whole blocks, up to the `count`-th group at least.
SLUICE_INLINE std::byte* put_planes(const uint8_t* slice, const GroupBytes& widths, size_t count,
                                    Prefetch prefetch, std::byte* out) {
  const PlaneLayout layout(widths);
#pragma GCC unroll 1
  for (size_t group = 0; group < count; group += kBlock / kGroup) {
    prefetch.advance(kBlock);
    layout.put(group, to_planes(read_block(slice + group * kGroup)), out);
  }
  return out;
}

inline std::byte* put_sparse_slice(const uint8_t* slice, const GroupBytes& widths, uint64_t present,
                                   Prefetch prefetch, std::byte* out) {
  alignas(64) std::array<uint8_t, kMaxSparseGroups * kGroup> groups;
  alignas(64) GroupBytes kept{};
  write(out, present);
  out += sizeof present;
  size_t count = 0;
  for (; present != 0; present &= present - 1, ++count) {
    const size_t group = __builtin_ctzll(present);
    kept[count] = widths[group];
    write(&groups[count * kGroup], read<Group>(slice + group * kGroup));
  }
  for (size_t i = 0; i < kMaxSparseGroups / 2; ++i) {
    write(out + i, static_cast<uint8_t>(kept[2 * i] | kept[2 * i + 1] << 4));
  }
  out += divide_up(count, 4) * sizeof(uint16_t);
  prefetch.advance(kTile - round_up(count * kGroup, kBlock));
  return put_planes(groups.data(), kept, count, prefetch, out);
}

inline SliceForm encode_slice(const uint8_t* slice, const Prefetch prefetch, std::byte*& out) {
  alignas(64) GroupBytes widths;
  const uint64_t present = find_widths(slice, widths);
  if (present == 0) return SliceForm::zero;
  if (static_cast<size_t>(__builtin_popcountll(present)) <= kMaxSparseGroups) {
    out = put_sparse_slice(slice, widths, present, prefetch, out);
    return SliceForm::sparse;
  }
  if (kDenseTableBytes + count_plane_bytes(widths) >= kTile) return put_raw_slice(slice, out);
  std::byte* const table = out;
  for (size_t i = 0; i < kDenseTableBytes; i += kGroup) {
    write(table + i, read<Group>(&widths[i]) | read<Group>(&widths[i + kDenseTableBytes]) << 4);
  }
  out = put_planes(slice, widths, kGroups, prefetch, table + kDenseTableBytes);
  return SliceForm::dense;
}

// Returns the start of the planes, or null if the table passes `end`.
inline const std::byte* read_widths(SliceForm form, const std::byte* in, const std::byte* end,
                                    GroupBytes& widths) {
  if (form == SliceForm::dense) {
    using Table = uint8_t __attribute__((vector_size(std::min(kVectorBytes, kDenseTableBytes))));
    for (size_t i = 0; i < kDenseTableBytes; i += sizeof(Table)) {
      write(&widths[i], read<Table>(in + i) & 15);
      write(&widths[i + kDenseTableBytes], read<Table>(in + i) >> 4);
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

inline bool planes_fit(const GroupBytes& widths, size_t room) {
  U8 widest{};
  for (size_t i = 0; i < kGroups; i += kVectorBytes) widest = greater(widest, read<U8>(&widths[i]));
  return top_bits(as<U8>(widest > 8)) == 0 && count_plane_bytes(widths) <= room;
}

// Decodes a dense or sparse slice; `kSigned` also undoes the zigzag. Returns its end, or null.
template <bool kSigned>
const std::byte* decode_slice(SliceForm form, const std::byte* in, const std::byte* end,
                              Prefetch prefetch, uint8_t* slice) {
  alignas(64) GroupBytes widths;
  in = read_widths(form, in, end, widths);
  if (in == nullptr || !planes_fit(widths, end - in)) return nullptr;
  const PlaneLayout layout(widths);
  for (size_t i = 0; i < kTile; i += kBlock) {
    prefetch.advance(kBlock);
    Block block = from_planes(layout.take(i / kGroup, in));
    for (U8& bytes : block) bytes = kSigned ? bytes >> 1 ^ -(bytes & 1) : bytes;
    write_block(slice + i, block);
  }
  return in;
}
