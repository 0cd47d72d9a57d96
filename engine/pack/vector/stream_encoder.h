// A tile's words to a stream. Part of a target: see lanes.h.
#pragma once

// With zeros for the seeds, and past the stream's end.
SLUICE_INLINE Quad without_edges(Quad quad, size_t first, const Stream& stream) {
  for (size_t k = 0; k < quad.size(); ++k) {
    const I32 index = lane_numbers<I32>() + static_cast<int32_t>(first + k * kLanes);
    quad[k] &= as<U32>((index >= static_cast<int32_t>(stream.predictor.lag)) &
                       (index < static_cast<int32_t>(stream.count)));
  }
  return quad;
}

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

  [[nodiscard]] SLUICE_INLINE Quad quad_at(size_t i) const {
    return {as<U32>(at(i)), as<U32>(at(i + kLanes)), as<U32>(at(i + 2 * kLanes)),
            as<U32>(at(i + 3 * kLanes))};
  }

  [[nodiscard]] SLUICE_INLINE Quad edge_at(size_t i, const Stream& stream) const {
    return without_edges(quad_at(i), i, stream);
  }
};

// The same for a lag of 1 with a row, and quads that are taken in order. Shuffles stand in for two
// of the four loads, which would set the pace.
struct NeighbourResiduals {
  Residuals<false, true> rises;
  U32 last;

  SLUICE_INLINE explicit NeighbourResiduals(const Stream& stream) : rises(stream), last() {}

  SLUICE_INLINE Quad quad_at(size_t i) {
    Quad quad = rises.quad_at(i);
    for (U32& lanes : quad) {
      const U32 left = one_lane_back(last, lanes, std::make_index_sequence<kLanes>());
      last = lanes;
      lanes -= left;
    }
    return quad;
  }

  SLUICE_INLINE Quad edge_at(size_t i, const Stream& stream) {
    return without_edges(quad_at(i), i, stream);
  }
};

using Slices = std::array<std::array<uint8_t, kTile>, kSlices>;

// Calls finish(i, start(i)) for each vector of a slice, with the start one step ahead. That halves
// the chains of instructions, which are otherwise too long for a CPU to overlap.
template <class Value, class Start, class Finish>
SLUICE_INLINE void in_two_stages(Value value, Start start, Finish finish) {
#pragma GCC unroll 2
  for (size_t i = kVectorBytes; i < kTile; i += kVectorBytes) {
    const Value next = start(i);
    finish(i - kVectorBytes, value);
    value = next;
  }
  finish(kTile - kVectorBytes, value);
}

// The usual tile: one slice and no shift. Returns false if this is not one.
template <class Source>
[[gnu::noinline]] bool take_one_slice(const Stream& stream, Slices& slices) {
  Source residuals(stream);
  Prefetch prefetch = stream.elements.part(0, 1, 3);
  U8 any{};
  U8 largest{};
  const auto start = [&](size_t i) SLUICE_INLINE_LAMBDA {
    prefetch.advance<2>(kVectorBytes);
    return saturate_to_bytes(residuals.quad_at(i));
  };
  const auto finish = [&](size_t i, U8 bytes) SLUICE_INLINE_LAMBDA {
    const U8 zigzags = (bytes + bytes) ^ as<U8>(as<I8>(bytes) < 0);
    any |= bytes;
    largest = greater(largest, zigzags);
    write(&slices[0][i], put_in_order(zigzags));
  };
  prefetch.advance<2>(kVectorBytes);
  in_two_stages(saturate_to_bytes(residuals.edge_at(0, stream)), start, finish);
  const bool odd = top_bits(as<U8>(as<U16>(any) << 7)) != 0;
  return top_bits(as<U8>(largest >= 254)) == 0 && (odd || top_bits(as<U8>(any != 0)) == 0);
}

// Likewise for two slices. Returns how many the tile needs, or more than two if these will not do.
template <class Source>
[[gnu::noinline]] unsigned take_two_slices(const Stream& stream, Slices& slices) {
  Source residuals(stream);
  Prefetch prefetch = stream.elements.part(0, 1, 3);
  U16 any{};
  U16 largest{};
  const auto zigzag = [&](I16 shorts) SLUICE_INLINE_LAMBDA {
    const U16 zigzags = (as<U16>(shorts) + as<U16>(shorts)) ^ as<U16>(shorts < 0);
    any |= as<U16>(shorts);
    largest = greater(largest, zigzags);
    return zigzags;
  };
  const auto start = [&](size_t i) SLUICE_INLINE_LAMBDA {
    prefetch.advance<2>(kVectorBytes);
    return saturate_to_shorts(residuals.quad_at(i));
  };
  const auto finish = [&](size_t i, Pair<I16> shorts) SLUICE_INLINE_LAMBDA {
    const U16 first = zigzag(shorts.first);
    const U16 second = zigzag(shorts.second);
    write(&slices[0][i], put_in_order(narrow_to_bytes(first & 255, second & 255)));
    write(&slices[1][i], put_in_order(narrow_to_bytes(first >> 8, second >> 8)));
  };
  prefetch.advance<2>(kVectorBytes);
  in_two_stages(saturate_to_shorts(residuals.edge_at(0, stream)), start, finish);
  const bool odd = top_bits(as<U8>(any << 15)) != 0;
  if (top_bits(as<U8>(largest >= 0xfffe)) != 0 || !odd) return kSlices;
  return top_bits(as<U8>(largest > 255)) == 0 ? 1 : 2;
}

struct Spread {
  uint32_t residuals;  // the OR of them all
  uint32_t zigzags;    // likewise, without a shift
};

// Slices the residuals on a guess at their shift, and returns what shows whether it was right.
// The zigzag of a shifted residual is the shifted zigzag.
template <class Source>
[[gnu::noinline]] Spread take_all_slices(const Stream& stream, unsigned shift, Slices& slices) {
  Source residuals(stream);
  Prefetch prefetch = stream.elements.part(0, 2, 3);
  Prefetch code = stream.code;
  U32 any_residual{};
  U32 any_zigzag{};
  const auto take = [&](size_t i, Quad quad) SLUICE_INLINE_LAMBDA {
    prefetch.advance(kVectorBytes);
    code.advance(kVectorBytes);
    for (U32& lanes : quad) {
      any_residual |= lanes;
      lanes = (lanes + lanes) ^ as<U32>(as<I32>(lanes) < 0);
      any_zigzag |= lanes;
      lanes = shift_right(lanes, U32{} + shift);
    }
    quad = split_bytes(quad);
    for (size_t k = 0; k < kSlices; ++k) write(&slices[k][i], quad[k]);
  };
  const size_t count = stream.count;
  take(0, residuals.edge_at(0, stream));
  size_t i = kVectorBytes;
  for (; i + kVectorBytes <= count; i += kVectorBytes) take(i, residuals.quad_at(i));
  for (; i < kTile; i += kVectorBytes) take(i, residuals.edge_at(i, stream));
  return {or_of_lanes(any_residual), or_of_lanes(any_zigzag)};
}

// Tries the cheapest way that did for the last tile first.
template <class Source>
TileShape take_slices(const Stream& stream, Slices& slices) {
  const TileShape last = stream.last;
  if (stream.count == kTile && last.shift == 0) {
    if (last.slices <= 1 && take_one_slice<Source>(stream, slices)) return {1, 0};
    const unsigned count = last.slices <= 2 ? take_two_slices<Source>(stream, slices) : kSlices;
    if (count <= 2) return {count, 0};
  }
  const Spread spread = take_all_slices<Source>(stream, last.shift, slices);
  if (spread.residuals == 0) return {0, 0};
  const unsigned shift = __builtin_ctz(spread.residuals);
  if (shift != last.shift) take_all_slices<Source>(stream, shift, slices);
  return {(39U - __builtin_clz(spread.zigzags >> shift)) / 8, shift};
}

// Returns the stream header's forms and shift.
inline unsigned encode_slices(Stream& stream, std::byte*& out) {
  static constexpr std::array kByPredictor{
      take_slices<Residuals<false, false>>, take_slices<Residuals<false, true>>,
      take_slices<Residuals<true, false>>,  take_slices<NeighbourResiduals>,
      take_slices<Residuals<true, false>>,  take_slices<Residuals<true, true>>};
  const auto [lag, row] = stream.predictor;
  alignas(64) Slices slices;
  const TileShape shape =
      kByPredictor[2 * lesser<size_t>(lag, 2) + (row == 0 ? 0 : 1)](stream, slices);
  stream.last = shape;
  unsigned header = shape.shift << kShiftPosition;
  for (unsigned k = 0; k < shape.slices; ++k) {
    // The slices share what taking them has left to prefetch.
    const size_t from = shape.slices <= 2 ? 1 + k : 2;
    const Prefetch prefetch = stream.elements.part(from, shape.slices == 2 ? from + 1 : 3, 3);
    header |= static_cast<unsigned>(encode_slice(slices[k].data(), prefetch, out)) << (2 * k);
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
  header |= encode_slices(stream, end);
  write(out, static_cast<uint16_t>(header));
  return end;
}
