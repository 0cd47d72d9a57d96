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

inline std::byte* put_sparse_slice(const uint8_t* planes, const GroupBytes& widths,
                                   uint64_t present, std::byte* out) {
  write(out, present);
  std::byte* nibbles = out + sizeof present;
  out = nibbles + divide_up(__builtin_popcountll(present), 4) * sizeof(uint16_t);
  unsigned four = 0;
  for (size_t count = 0; present != 0; present &= present - 1, ++count) {
    const size_t group = __builtin_ctzll(present);
    const unsigned width = widths[group];
    four = (count % 4 == 0 ? 0 : four) | width << (count % 4 * 4);
    write(nibbles + count / 4 * sizeof(uint16_t), static_cast<uint16_t>(four));
    write(out, read<Group>(planes + group * kGroup));
    out += size_t{2} * width;
  }
  return out;
}

// Returns a bit for each group whose width is not 0.
SLUICE_INLINE uint64_t find_widths(const uint8_t* planes, GroupBytes& widths) {
  uint64_t present = 0;
  for (size_t group = 0; group < kGroups; group += kVectorBytes) {
    const U8 used = used_planes(planes + group * kGroup);
    const U8 low = look_up(Group{0, 1, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 4, 4}, used & 15);
    const U8 high = look_up(Group{0, 5, 6, 6, 7, 7, 7, 7, 8, 8, 8, 8, 8, 8, 8, 8}, used >> 4);
    write(&widths[group], greater(low, high));
    present |= top_bits(as<U8>(used != 0)) << group;
  }
  return present;
}

// True if every group needs all its planes, as in the low bytes of lossless data.
inline bool is_noise(const uint8_t* slice) {
  if (static_cast<uint16_t>(top_bits(read<U8>(slice))) == 0) return false;
  std::array<uint16_t, kGroups> tops;
#pragma GCC unroll 32
  for (size_t group = 0; group < kGroups; group += kVectorGroups) {
    const uint64_t bits = top_bits(read<U8>(slice + group * kGroup));
    std::memcpy(&tops[group], &bits, kVectorBytes / 8);
  }
  U16 least = ~U16{};
  for (size_t i = 0; i < kGroups; i += 2 * kLanes) least = lesser(least, read<U16>(&tops[i]));
  return top_bits(as<U8>(least == 0)) == 0;
}

inline SliceForm encode_slice(const uint8_t* slice, const Prefetch prefetch, std::byte*& out) {
  alignas(64) std::array<uint8_t, kTile> planes;
  for (size_t i = 0; i < kTile; i += kBlock) {
    prefetch.part(0, 1, 2).reach(i, kBlock);
    write_block(&planes[i], to_planes(read_block(slice + i)));
  }
  alignas(64) GroupBytes widths;
  const uint64_t present = find_widths(planes.data(), widths);
  if (present == 0) return SliceForm::zero;
  if (static_cast<size_t>(__builtin_popcountll(present)) <= kMaxSparseGroups) {
    out = put_sparse_slice(planes.data(), widths, present, out);
    return SliceForm::sparse;
  }
  const size_t bytes = kDenseTableBytes + count_plane_bytes(widths);
  if (bytes >= kTile) return put_raw_slice(slice, out);
  for (size_t i = 0; i < kDenseTableBytes; i += kGroup) {
    write(out + i, read<Group>(&widths[i]) | read<Group>(&widths[i + kDenseTableBytes]) << 4);
  }
  put_planes(planes.data(), widths, prefetch.part(1, 2, 2), out + kDenseTableBytes);
  out += bytes;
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
                              const Prefetch prefetch, uint8_t* slice) {
  alignas(64) GroupBytes widths;
  in = read_widths(form, in, end, widths);
  if (in == nullptr || !planes_fit(widths, end - in)) return nullptr;
  const PlaneReader reader(widths);
  for (size_t i = 0; i < kTile; i += kBlock) {
    prefetch.reach(i, kBlock);
    Block block = from_planes(reader.next(i / kGroup, in));
    for (U8& bytes : block) bytes = kSigned ? bytes >> 1 ^ -(bytes & 1) : bytes;
    write_block(slice + i, block);
  }
  return in;
}
