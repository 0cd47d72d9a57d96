#include "engine/pack/codec.h"

#include <algorithm>
#include <memory>

#include "engine/pack/escapes.h"
#include "engine/pack/grids.h"

namespace sluice::pack {
namespace {

constexpr size_t kMaxStreamBytes = 2 + 4 * kMaxLag + kSlices * kTile + kDenseTableBytes;
constexpr size_t kMaxTileBytes = 2 * kMaxStreamBytes + kMaxEscapeBytes;

template <class Real>
Grid<Real> grid_of(const Plan& plan) {
  const Type type = type_of(plan.mapping);
  Grid<Real> grid{SpecialValues<Real>(plan.fill, type), plan.exponent};
  grid.exact = plan.exact;
  grid.wide = is_wide(plan.mapping);
  grid.digits = plan.digits;
  if (is_grid(plan.mapping) && (type == Type::f64) == (sizeof(Real) == 8)) {
    const double reach =
        grid_reach(plan.mapping, plan.exponent, plan.digits, plan.coarse_tiles > 0);
    grid.special.too_large = std::min(grid.special.too_large, grid.special.bits_of(reach));
  }
  return grid;
}

// Holds the words of the current tile and, before them, one row. It slides, to stay in cache.
class Window {
 public:
  explicit Window(const Parameters& parameters)
      : row_(parameters.predictor.row),
        streams_(streams_of(parameters.mapping)),
        start_(round_up(row_ + kMaxLag, kLine)),
        length_(start_ + kTile * std::max<size_t>(1, divide_up(4 * row_, kTile))),
        position_(start_),
        storage_(new uint32_t[streams_ * length_ + kLine]) {
    void* aligned = storage_.get();
    size_t room = (streams_ * length_ + kLine) * sizeof(uint32_t);
    base_ = static_cast<uint32_t*>(std::align(kLine * sizeof(uint32_t), 0, aligned, room));
    for (size_t s = 0; s < streams_; ++s) std::fill_n(base_ + s * length_, start_, 0);
  }

  [[nodiscard]] Words words() const {
    return {base_ + position_, base_ + (streams_ - 1) * length_ + position_};
  }

  void advance() {
    position_ += kTile;
    if (position_ < length_) return;
    for (size_t s = 0; s < streams_; ++s) {
      uint32_t* stream = base_ + s * length_;
      std::copy_n(stream + length_ - row_, row_, stream + start_ - row_);
    }
    position_ = start_;
  }

 private:
  static constexpr size_t kLine = 16;  // words in a cache line
  size_t row_;
  size_t streams_;
  size_t start_;
  size_t length_;
  size_t position_;
  std::unique_ptr<uint32_t[]> storage_;  // NOLINT(*-avoid-c-arrays): must not be zeroed
  uint32_t* base_ = nullptr;
};

// How a chunk divides into tiles.
struct Tiling {
  size_t width;
  size_t elements;
  size_t tiles;
  size_t tail;  // bytes after the last whole element

  Tiling(Mapping mapping, size_t bytes)
      : width(element_bytes(mapping)),
        elements(bytes / width),
        tiles(divide_up(elements, kTile)),
        tail(bytes % width) {}

  [[nodiscard]] size_t table_bytes() const { return tiles * sizeof(uint16_t); }
  [[nodiscard]] size_t offset(size_t tile) const { return tile * kTile * width; }
  [[nodiscard]] size_t count(size_t tile) const { return std::min(kTile, elements - tile * kTile); }
};

class TileEncoder {
 public:
  explicit TileEncoder(const Plan& plan) : plan_(plan), mapper_(plan), window_(plan) {}

  // Needs kMaxTileBytes + kOverrun of room, and returns the length.
  size_t encode(const std::byte* in, size_t count, std::byte* out) {
    const size_t width = element_bytes(plan_.mapping);
    const Words words = window_.words();
    EscapeMask escapes;
    const Escapes kind = mapper_.map(in, count, tile_++ < plan_.coarse_tiles, words, escapes);
    const size_t streams = streams_of(plan_.mapping);
    const Prefetch ahead = Prefetch::coming_tile(in, width).part(1, kEncoderShares, kEncoderShares);
    const Prefetch code = Prefetch::after(out, last_bytes_, last_bytes_);
    std::byte* end = out;
    for (size_t s = 0; s < streams; ++s) {
      Stream stream{
          words[s], count, plan_.predictor, ahead.of_stream(s, streams), code.of_stream(s, streams),
          hints_[s]};
      end = kernels_.encode_stream(stream, end);
      hints_[s] = stream.last;
    }
    if (kind != Escapes::none) end = write_escapes(escapes, kind, in, width, end, listed_);
    window_.advance();
    return last_bytes_ = end - out;
  }

  [[nodiscard]] size_t listed() const { return listed_; }

 private:
  const Kernels& kernels_ = kernels();
  const Plan& plan_;
  Mapper mapper_;
  Window window_;
  std::array<TileShape, 2> hints_{};
  size_t tile_ = 0;
  size_t last_bytes_ = 0;
  size_t listed_ = 0;
};

// Writes a whole tile. kOverrun bytes after `coded` must be readable.
bool decode_tile(const Parameters& parameters, Words words, Bytes coded, std::byte* out) {
  const std::byte* in = kernels().decode_tile(parameters, words, coded, out);
  const std::byte* end = coded.data() + coded.size();
  if (in == nullptr || in == end) return in == end;
  return is_grid(parameters.mapping) &&
         read_escapes({in, end}, element_bytes(parameters.mapping), out);
}

// Stand-ins for a tile that is short, or too near the end of its buffer for the kernels.
using SpareElements = std::array<std::byte, kTile * sizeof(double)>;
using SpareCode = std::array<std::byte, kMaxTileBytes + kOverrun>;

}  // namespace

Mapper::Mapper(const Plan& plan)
    : mapping_(plan.mapping), f32_(grid_of<float>(plan)), f64_(grid_of<double>(plan)) {}

Escapes Mapper::map(const std::byte* in, size_t count, bool coarse, Words words,
                    EscapeMask& escapes) {
  const size_t padded = round_up(count, kBatch);
  if (!is_grid(mapping_)) {
    kernels_.split(mapping_, in, padded, words);
    return Escapes::none;
  }
  alignas(64) std::array<uint32_t, kTile> widened;
  if (element_bytes(mapping_) == 2) {
    kernels_.widen_halves(type_of(mapping_), in, padded, widened.data());
    in = reinterpret_cast<const std::byte*>(widened.data());
  }
  const auto quantise = [&]<class Real>(Grid<Real>& grid) {
    grid.coarseness = coarse ? 1 : 0;
    const RealKernels<Real>& real = kernels_.of<Real>();
    const auto kernel = is_tapered(mapping_) ? real.quantise_tapered : real.quantise;
    const Escapes kind = kernel(grid, in, padded, words, escapes);
    if (kind == Escapes::none) grid.last_escape.reset();
    if (kind == Escapes::some) {
      grid.last_escape = load<BitsOf<Real>>(in + first_escaped(escapes) * sizeof(Real));
    }
    return kind;
  };
  const Escapes kind = element_bytes(mapping_) == 8 ? quantise(f64_) : quantise(f32_);
  if (kind == Escapes::none || (count < kTile && !trim_escapes(escapes, count))) {
    return Escapes::none;
  }
  // A run at the start takes the word after it.
  const size_t kept = first_kept(escapes);
  for (size_t s = 0; s < streams_of(mapping_); ++s) {
    kernels_.bridge_escapes(escapes, kept < count ? words[s][kept] : 0, words[s]);
  }
  return kind;
}

Packed encode(const Plan& plan, Bytes chunk, MutableBytes payload) {
  const Tiling tiling(plan.mapping, chunk.size());
  size_t length = tiling.table_bytes();
  if (length + tiling.tail > payload.size()) return {};
  TileEncoder encoder(plan);
  SpareElements spare_in;
  SpareCode spare_out;
  for (size_t tile = 0; tile < tiling.tiles; ++tile) {
    const size_t count = tiling.count(tile);
    const std::byte* in = chunk.data() + tiling.offset(tile);
    translate_ahead(in, tiling.width);
    if (count < kTile) {
      std::byte* end = std::copy_n(in, count * tiling.width, spare_in.data());
      std::fill_n(end, (round_up(count, kBatch) - count) * tiling.width, std::byte{0});
      in = spare_in.data();
    }
    const size_t room = payload.size() - length - tiling.tail;
    std::byte* out = payload.data() + length;
    const bool in_place = room >= spare_out.size();
    const size_t bytes = encoder.encode(in, count, in_place ? out : spare_out.data());
    if (bytes > room) return {0, encoder.listed()};
    if (!in_place) std::copy_n(spare_out.data(), bytes, out);
    put(payload.data() + tile * sizeof(uint16_t), static_cast<uint16_t>(bytes));
    length += bytes;
  }
  std::ranges::copy(chunk.last(tiling.tail), payload.data() + length);
  return {length + tiling.tail, encoder.listed()};
}

size_t decode(const Parameters& parameters, Bytes payload, MutableBytes chunk) {
  const Tiling tiling(parameters.mapping, chunk.size());
  size_t length = tiling.table_bytes();
  if (length + tiling.tail > payload.size()) return 0;
  Window window(parameters);
  SpareCode spare_in;
  SpareElements spare_out;
  for (size_t tile = 0; tile < tiling.tiles; ++tile, window.advance()) {
    const size_t bytes = load<uint16_t>(payload.data() + tile * sizeof(uint16_t));
    if (bytes > std::min(kMaxTileBytes, payload.size() - length - tiling.tail)) return 0;
    Bytes coded = payload.subspan(length, bytes);
    length += bytes;
    if (payload.size() - length < kOverrun) {
      std::fill_n(std::ranges::copy(coded, spare_in.data()).out, kOverrun, std::byte{0});
      coded = {spare_in.data(), bytes};
    }
    const size_t count = tiling.count(tile);
    std::byte* place = chunk.data() + tiling.offset(tile);
    std::byte* out = count == kTile ? place : spare_out.data();
    if (!decode_tile(parameters, window.words(), coded, out)) return 0;
    if (count < kTile) std::copy_n(out, count * tiling.width, place);
  }
  std::ranges::copy(payload.subspan(length, tiling.tail), chunk.last(tiling.tail).data());
  return length + tiling.tail;
}

}  // namespace sluice::pack
