// A tile's words to a stream. Part of a target: see lanes.h.
#pragma once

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
[[gnu::noinline]] bool take_narrow(const Stream& stream, uint8_t* slice) {
  const Residuals<kLag, kRow> residuals(stream);
  Prefetch prefetch = stream.elements.part(0, 1, 3);
  U8 any{};
  U8 largest{};
  const auto take = [&](size_t i, U8 keep) __attribute__((always_inline)) {
    prefetch.advance<2>(kVectorBytes);
    const U8 bytes =
        keep & saturate_to_bytes(residuals.at(i), residuals.at(i + kLanes),
                                 residuals.at(i + 2 * kLanes), residuals.at(i + 3 * kLanes));
    const U8 zigzags = (bytes + bytes) ^ as<U8>(as<I8>(bytes) < 0);
    any |= bytes;
    largest = greater(largest, zigzags);
    write(slice + i, put_in_order(zigzags));
  };
  const auto lanes = lane_numbers<I32>();
  const auto lag = static_cast<int32_t>(stream.predictor.lag);
  constexpr auto kStep = static_cast<int32_t>(kLanes);
  take(0, saturate_to_bytes(lanes >= lag, lanes + kStep >= lag, lanes + 2 * kStep >= lag,
                            lanes + 3 * kStep >= lag));
#pragma GCC unroll 2
  for (size_t i = kVectorBytes; i < kTile; i += kVectorBytes) take(i, ~U8{});
  const bool odd = top_bits(as<U8>(as<U16>(any) << 7)) != 0;
  return top_bits(as<U8>(largest >= 254)) == 0 && (odd || top_bits(as<U8>(any != 0)) == 0);
}

using Slices = std::array<std::array<uint8_t, kTile>, kSlices>;

struct Spread {
  uint32_t residuals;  // the OR of them all
  uint32_t zigzags;    // likewise, without a shift
};

// Slices the residuals on a guess at their shift, and returns what shows whether it was right.
// The zigzag of a shifted residual is the shifted zigzag.
template <bool kLag, bool kRow>
[[gnu::noinline]] Spread take_slices(const Stream& stream, unsigned shift, Slices& slices) {
  const Residuals<kLag, kRow> residuals(stream);
  Prefetch prefetch = stream.elements.part(0, 2, 3);
  Prefetch code = stream.code;
  const auto lag = static_cast<int32_t>(stream.predictor.lag);
  const auto count = static_cast<int32_t>(stream.count);
  U32 any_residual{};
  U32 any_zigzag{};
  const auto take = [&](size_t first, bool at_edge) __attribute__((always_inline)) {
    prefetch.advance(kVectorBytes);
    code.advance(kVectorBytes);
    Quad quad;
#pragma GCC unroll 4
    for (size_t k = 0; k < quad.size(); ++k) {
      I32 residual = residuals.at(first + k * kLanes);
      if (at_edge) {
        const I32 index = lane_numbers<I32>() + static_cast<int32_t>(first + k * kLanes);
        residual &= (index >= lag) & (index < count);
      }
      const U32 zigzag = (as<U32>(residual) + as<U32>(residual)) ^ as<U32>(residual < 0);
      any_residual |= as<U32>(residual);
      any_zigzag |= zigzag;
      quad[k] = shift_right(zigzag, U32{} + shift);
    }
    quad = split_bytes(quad);
    for (size_t k = 0; k < kSlices; ++k) write(&slices[k][first], quad[k]);
  };
  const size_t inside = stream.count;
  take(0, true);
  size_t first = kVectorBytes;
  for (; first + kVectorBytes <= inside; first += kVectorBytes) take(first, false);
  for (; first < kTile; first += kVectorBytes) take(first, true);
  return {or_of_lanes(any_residual), or_of_lanes(any_zigzag)};
}

// Returns the stream header's forms and shift.
template <bool kLag, bool kRow>
unsigned encode_slices(Stream& stream, std::byte*& out) {
  alignas(64) Slices slices;
  if (stream.last.narrow && stream.count == kTile &&
      take_narrow<kLag, kRow>(stream, slices[0].data())) {
    return static_cast<unsigned>(
        encode_slice(slices[0].data(), stream.elements.part(1, 3, 3), out));
  }
  const Spread spread = take_slices<kLag, kRow>(stream, stream.last.shift, slices);
  if (spread.residuals == 0) {
    stream.last.narrow = stream.last.shift == 0;
    return 0;
  }
  const unsigned shift = __builtin_ctz(spread.residuals);
  if (shift != stream.last.shift) take_slices<kLag, kRow>(stream, shift, slices);
  const uint32_t any = spread.zigzags >> shift;
  stream.last = {shift == 0 && any < 256, shift};
  const Prefetch rest = stream.elements.part(2, 3, 3);
  unsigned header = shift << kShiftPosition;
  for (unsigned k = 0; k < kSlices; ++k) {
    if ((any >> (8 * k) & 255) == 0) continue;
    const SliceForm form = encode_slice(slices[k].data(), rest, out);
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
