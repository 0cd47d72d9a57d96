// A tile's words to a stream. Part of a target: see lanes.h.
#pragma once

// Spreads a stream's prefetching over its elements.
struct Prefetcher {
  const std::byte* first;
  size_t pace;

  explicit Prefetcher(const Stream& stream)
      : first(stream.upcoming.data()), pace(stream.upcoming.size() / kTile) {}

  SLUICE_INLINE void reach(size_t i, size_t count) const {
    for (size_t k = 0; k < count; k += kGroup) __builtin_prefetch(first + (i + k) * pace);
  }
};

template <bool kLag, bool kRow>
struct Residuals {
  const uint32_t* here;
  const uint32_t* left;
  const uint32_t* above;
  const uint32_t* corner;

  explicit Residuals(const Stream& stream)
      : here(stream.words),
        left(here - stream.predictor.lag),
        above(here - stream.predictor.row),
        corner(left - stream.predictor.row) {}

  [[nodiscard]] SLUICE_INLINE I32 at(size_t i) const {
    U32 residual = read<U32>(here + i);
    if (kLag) residual -= read<U32>(left + i);
    if (kRow) residual -= read<U32>(above + i);
    if (kLag && kRow) residual += read<U32>(corner + i);
    return as<I32>(residual);
  }
};

// The usual tile: one slice and no shift. Returns false if this is not one.
template <bool kLag, bool kRow>
bool zigzag_narrow(const Stream& stream, uint8_t* slice) {
  const Residuals<kLag, kRow> residuals(stream);
  const Prefetcher prefetcher(stream);
  U8 keep = as<U8>(lane_numbers<U8>() >= static_cast<uint8_t>(stream.predictor.lag));
  U8 any{};
  U8 largest{};
  for (size_t i = 0; i < kTile; i += kVectorBytes) {
    prefetcher.reach(i, kVectorBytes);
    const U8 bytes = keep & as<U8>(saturate_to_bytes(residuals.at(i), residuals.at(i + kLanes),
                                                     residuals.at(i + 2 * kLanes),
                                                     residuals.at(i + 3 * kLanes)));
    const U8 zigzag = (bytes + bytes) ^ as<U8>(as<I8>(bytes) < 0);
    write(slice + i, zigzag);
    any |= bytes;
    largest = greater(largest, zigzag);
    keep = ~U8{};
  }
  const bool odd = top_bits(as<U8>(as<U16>(any) << 7)) != 0;
  return top_bits(as<U8>(largest >= 254)) == 0 && (odd || top_bits(as<U8>(any != 0)) == 0);
}

struct Zigzags {
  unsigned shift;
  uint32_t any;  // the OR of them all, shifted
};

// Leaves them unshifted, since the zigzag of a shifted residual is the shifted zigzag.
template <bool kLag, bool kRow>
Zigzags zigzag_wide(const Stream& stream, uint32_t* zigzags) {
  const Residuals<kLag, kRow> residuals(stream);
  const Prefetcher prefetcher(stream);
  const auto lag = static_cast<int32_t>(stream.predictor.lag);
  const auto count = static_cast<int32_t>(stream.count);
  U32 any_residual{};
  U32 any_zigzag{};
  for (size_t group = 0; group < kTile; group += kGroup) {
    prefetcher.reach(group, kGroup);
    const bool at_edge = group == 0 || group + kGroup > stream.count;
    for (size_t i = group; i < group + kGroup; i += kLanes) {
      I32 residual = residuals.at(i);
      if (at_edge) [[unlikely]] {
        const I32 index = lane_numbers<I32>() + static_cast<int32_t>(i);
        residual &= (index >= lag) & (index < count);
      }
      const U32 zigzag = as<U32>(residual) << 1 ^ as<U32>(residual >> 31);
      write(zigzags + i, zigzag);
      any_residual |= as<U32>(residual);
      any_zigzag |= zigzag;
    }
  }
  const uint32_t any = or_of_lanes(any_residual);
  const unsigned shift = any == 0 ? 0 : __builtin_ctz(any);
  return {shift, or_of_lanes(any_zigzag) >> shift};
}

using Slices = std::array<std::array<uint8_t, kTile>, kSlices>;

inline void take_slices(const uint32_t* zigzags, unsigned shift, Slices& slices) {
  const Group by_slice{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  for (size_t i = 0; i < kTile; i += kVectorBytes) {
    std::array<U32, kSlices> words;
    for (size_t k = 0; k < kSlices; ++k) {
      const U32 shifted = shift_right(read<U32>(zigzags + i + k * kLanes), U32{} + shift);
      words[k] = as<U32>(shuffle_groups(as<U8>(shifted), by_slice));
    }
    const Pair<U32> even = zip_groups(words[0], words[2]);
    const Pair<U32> odd = zip_groups(words[1], words[3]);
    const Pair<U32> low = zip_groups(even.first, odd.first);
    const Pair<U32> high = zip_groups(even.second, odd.second);
    write(&slices[0][i], gather_quarters(low.first));
    write(&slices[1][i], gather_quarters(low.second));
    write(&slices[2][i], gather_quarters(high.first));
    write(&slices[3][i], gather_quarters(high.second));
  }
}

// Returns the stream header's forms and shift.
template <bool kLag, bool kRow>
unsigned encode_slices(Stream& stream, std::byte*& out) {
  alignas(64) Slices slices;
  if (stream.expect_narrow && stream.count == kTile &&
      zigzag_narrow<kLag, kRow>(stream, slices[0].data())) {
    return static_cast<unsigned>(encode_slice(slices[0].data(), out));
  }
  alignas(64) std::array<uint32_t, kTile> zigzags;
  const auto [shift, any] = zigzag_wide<kLag, kRow>(stream, zigzags.data());
  stream.expect_narrow = shift == 0 && any < 256;
  take_slices(zigzags.data(), shift, slices);
  unsigned header = shift << kShiftPosition;
  for (unsigned k = 0; k < kSlices; ++k) {
    if ((any >> (8 * k) & 255) == 0) continue;
    const uint8_t* slice = slices[k].data();
    const SliceForm form = is_noise(slice) ? put_raw_slice(slice, out) : encode_slice(slice, out);
    header |= static_cast<unsigned>(form) << (2 * k);
  }
  return header;
}

inline std::byte* encode_stream(Stream& stream, std::byte* out) {
  const auto [lag, row] = stream.predictor;
  std::byte* end = out + sizeof(uint16_t);
  uint32_t any_seed = 0;
  for (size_t i = 0; i < lag; ++i) {
    const uint32_t* word = stream.words + i;
    const uint32_t seed = i >= stream.count ? 0 : *word - (row == 0 ? 0 : *(word - row));
    write(end + i * sizeof seed, seed);
    any_seed |= seed;
  }
  unsigned header = any_seed == 0 ? 0 : kSeedsFlag;
  if (any_seed != 0) end += lag * sizeof(uint32_t);
  if (lag == 0) {
    header |= (row == 0 ? encode_slices<false, false> : encode_slices<false, true>)(stream, end);
  } else {
    header |= (row == 0 ? encode_slices<true, false> : encode_slices<true, true>)(stream, end);
  }
  write(out, static_cast<uint16_t>(header));
  return end;
}
