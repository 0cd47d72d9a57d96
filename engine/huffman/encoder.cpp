#include "engine/huffman/encoder.h"

#include "engine/huffman/choices.h"
#include "engine/huffman/free_grid.h"
#include "engine/huffman/lazy_words.h"
#include "engine/huffman/loops.h"
#include "engine/huffman/tile_writer.h"
#include "engine/huffman/word_buffer.h"
#include "engine/pack/escapes.h"

namespace sluice::huffman {

// A chunk as words and escapes.
class MappedChunk {
 public:
  MappedChunk(const pack::Plan& plan, Bytes chunk)
      : plan_(plan),
        chunk_(chunk),
        width_(pack::element_bytes(plan.mapping)),
        elements_(chunk.size() / width_),
        escapes_(divide_up(elements_, kTile)),
        buffer_(2 * streams() * tiles() * kTile) {
    if (elements_ % kTile == 0) return;
    const Bytes last = chunk.subspan((tiles() - 1) * kTile * width_, elements_ % kTile * width_);
    short_tile_.assign(last.begin(), last.end());
    short_tile_.resize(kTile * width_);
  }

  void map_as_planned() {
    pack::Mapper mapper(plan_);
    for (size_t tile = 0; tile < tiles(); ++tile) {
      const pack::Words out{words(0) + tile * kTile, words(streams() - 1) + tile * kTile};
      const pack::Escapes kind =
          mapper.map(elements(tile), count(tile), tile < plan_.coarse_tiles, out, escapes_[tile]);
      if (kind == pack::Escapes::none) escapes_[tile] = {};
    }
  }

  // Gives up when the escapes would cost more than the longer step saves.
  bool map_to(FreeGrid grid) {
    size_t misfits = 0;
    for (size_t tile = 0; tile < tiles(); ++tile) {
      uint32_t* out = words(0) + tile * kTile;
      Mask& escapes = escapes_[tile];
      if (tile > 0) escapes = escapes_[tile - 1];
      misfits += quantise(plan_, grid, elements(tile), out, escapes);
      if (misfits > tiles()) return false;
      if (!pack::trim_escapes(escapes, count(tile))) continue;
      pack::kernels().bridge_escapes(escapes, tile == 0 ? 0 : out[-1], out);
    }
    return true;
  }

  [[nodiscard]] size_t streams() const { return pack::streams_of(plan_.mapping); }
  [[nodiscard]] size_t tiles() const { return escapes_.size(); }
  [[nodiscard]] size_t count(size_t tile) const {
    return std::min(kTile, elements_ - tile * kTile);
  }
  [[nodiscard]] PaddedWords stream(size_t index) const { return {words(index), elements_}; }
  [[nodiscard]] Bytes tail() const { return chunk_.subspan(elements_ * width_); }
  [[nodiscard]] Escapes escapes(size_t tile) const {
    return {escapes_[tile], elements(tile), count(tile), width_};
  }
  [[nodiscard]] pack::Prefetch same_tile_of_next_chunk(size_t tile) const {
    return pack::Prefetch::after(chunk_.data(), chunk_.size() + tile * kTile * width_,
                                 kTile * width_);
  }

 private:
  [[nodiscard]] uint32_t* words(size_t stream) const {
    return buffer_.data() + (2 * stream + 1) * tiles() * kTile;
  }
  [[nodiscard]] const std::byte* elements(size_t tile) const {
    return count(tile) < kTile ? short_tile_.data() : chunk_.data() + tile * kTile * width_;
  }

  const pack::Plan& plan_;
  Bytes chunk_;
  size_t width_;
  size_t elements_;
  std::vector<Mask> escapes_;
  WordBuffer buffer_;
  std::vector<std::byte> short_tile_;
};

namespace {

// Fills a payload piece by piece, and notes if one did not fit.
class Output {
 public:
  explicit Output(MutableBytes payload) : payload_(payload) {}

  void append(Bytes piece) {
    length_ += piece.size();
    if (fits()) std::ranges::copy(piece, payload_.data() + length_ - piece.size());
  }
  template <class T>
  void append_value(T value) {
    append(std::as_bytes(std::span(&value, 1)));
  }

  // `write` takes a place with room for a tile, and returns the end.
  template <class Write>
  void append_tile(Write write) {
    if (length_ + kMaxTileBytes <= payload_.size()) {
      length_ = write(payload_.data() + length_) - payload_.data();
      return;
    }
    std::array<std::byte, kMaxTileBytes> code;
    append({code.data(), write(code.data())});
  }

  [[nodiscard]] bool fits() const { return length_ <= payload_.size(); }
  [[nodiscard]] size_t length() const { return length_; }

 private:
  MutableBytes payload_;
  size_t length_ = 0;
};

class TileCoder {
 public:
  TileCoder(const MappedChunk& chunk, const Predictor& predictor, BookKeeper& books)
      : chunk_(chunk), predictor_(predictor), books_(books) {
    for (size_t s = 0; s < chunk.streams(); ++s) {
      words_[s] = chunk.stream(s).for_predictor(predictor);
    }
  }

  // Needs kMaxTileBytes of room, and returns the end.
  std::byte* write(size_t tile, std::byte* out) {
    const Escapes escapes = chunk_.escapes(tile);
    const bool escaped = has_bits(escapes.mask);
    const size_t streams = chunk_.streams();
    alignas(64) TileWords residuals;
    for (size_t s = 0; s < streams; ++s) {
      take_differences(predictor_, words_[s] + tile * kTile, escapes.count, residuals.data());
      out = write_stream(residuals, escapes.count, escaped && s + 1 == streams, books_, out,
                         chunk_.same_tile_of_next_chunk(tile).of_stream(s, streams));
    }
    return escaped ? write_escapes(escapes, books_, out, listed_) : out;
  }

  // The escaped values that it wrote one by one.
  [[nodiscard]] size_t listed() const { return listed_; }

 private:
  const MappedChunk& chunk_;
  const Predictor& predictor_;
  BookKeeper& books_;
  std::array<const uint32_t*, 2> words_{};
  size_t listed_ = 0;
};

// Shows the keeper the lists of a few tiles.
void study_books(const MappedChunk& chunk, const Predictor& predictor, BookKeeper& books) {
  if (chunk.tiles() < kLeastStudiedTiles) return;
  alignas(64) TileWords residuals;
  std::array<std::byte, kMaxTileBytes> unused;
  books.begin_study();
  for (size_t s = 0; s < chunk.streams(); ++s) {
    const uint32_t* words = chunk.stream(s).for_predictor(predictor);
    for (size_t tile = kStudySparseness / 2; tile < chunk.tiles(); tile += kStudySparseness) {
      take_differences(predictor, words + tile * kTile, chunk.count(tile), residuals.data());
      write_stream(residuals, chunk.count(tile), false, books, unused.data());
    }
  }
  books.end_study();
}

void write_book(const Lengths& lengths, Output& output) {
  for (size_t symbol = 0; symbol < kSymbols; symbol += 2) {
    output.append_value(static_cast<uint8_t>(lengths[symbol] | lengths[symbol + 1] << 4));
  }
}

}  // namespace

Encoder::Encoder(const std::vector<uint64_t>& shape, int fields, double free_bound)
    : axes_(shape, std::clamp<int>(fields, 1, pack::kMaxLag)), free_bound_(free_bound) {}

void Encoder::next_chunk() {
  const uint64_t place = chunks_ % kStudyEvery;
  studies_ = place == 0 || (place == kSecondStudy && axes_.lacks_row());
  if (chunks_ % kForgetEvery == 0) books_.forget();
  ++chunks_;
}

void Encoder::follow(const Encoder& other) {
  axes_ = other.axes_;
  books_ = other.books_;
  chunks_ = other.chunks_;
  studies_ = other.studies_;
}

struct Encoder::Choices {
  std::optional<FreeGrid> grid;
  Predictor predictor;
};

Encoder::Choices Encoder::prepare(const pack::Plan& plan, Bytes chunk, MappedChunk& mapped) {
  std::optional<FreeGrid> grid;
  for (const FreeGrid& candidate : free_grids(plan, free_bound_, chunk)) {
    if (!grid && mapped.map_to(candidate)) grid = candidate;
  }
  if (!grid) mapped.map_as_planned();
  // The high half of a double tells more than the low one, but that of a wide grid is nearly flat.
  PaddedWords telling = mapped.stream(plan.mapping == pack::Mapping::bits64 ? 1 : 0);
  if (studies_) axes_.study(telling, plan.predictor);
  const Predictor predictor = axes_.choose(telling, plan.predictor);
  if (studies_) study_books(mapped, predictor, books_);
  studies_ = false;
  books_.begin_frame();
  return {grid, predictor};
}

Decisions Encoder::decide(const pack::Plan& plan, Bytes chunk) {
  if (!studies_ && pack::streams_of(plan.mapping) == 1) {
    LazyWords lazy(plan, chunk);
    PaddedWords words(lazy);
    return {axes_.choose(words, plan.predictor), books_.built()};
  }
  MappedChunk mapped(plan, chunk);
  const Predictor predictor = prepare(plan, chunk, mapped).predictor;
  return {predictor, books_.built()};
}

TileSample Encoder::sample(const pack::Plan& plan, Bytes chunk, size_t first, size_t stride) {
  MappedChunk mapped(plan, chunk);
  const auto [grid, predictor] = prepare(plan, chunk, mapped);
  TileCoder coder(mapped, predictor, books_);
  std::array<std::byte, kMaxTileBytes> code;
  const auto bytes_of = [&](size_t tile) -> size_t {
    return coder.write(tile, code.data()) - code.data();
  };
  TileSample sample{mapped.tiles(), bytes_of(0), {}};
  for (size_t tile = first; tile < mapped.tiles(); tile += stride) {
    sample.others.push_back(static_cast<double>(bytes_of(tile)));
  }
  sample.start += 1 + 2 * predictor.count + (grid ? sizeof grid->step : 0) + mapped.tail().size() +
                  (books_.carried() != nullptr ? kCarriedBookBytes : 0);
  return sample;
}

Written Encoder::encode(const pack::Plan& plan, Bytes chunk, MutableBytes payload) {
  MappedChunk mapped(plan, chunk);
  const auto [grid, predictor] = prepare(plan, chunk, mapped);
  Output output(payload);
  output.append_value(static_cast<uint8_t>(predictor.count | (grid ? kStepFlag : 0)));
  output.append(std::as_bytes(std::span(predictor.distances).first(predictor.count)));
  if (grid) output.append_value(grid->step);
  TileCoder coder(mapped, predictor, books_);
  for (size_t tile = 0; tile < mapped.tiles() && output.fits(); ++tile) {
    output.append_tile([&](std::byte* out) { return coder.write(tile, out); });
  }
  const size_t listed = coder.listed();
  const Lengths* carried = books_.carried();
  if (carried != nullptr) write_book(*carried, output);
  output.append(mapped.tail());
  if (!output.fits()) return {{0, listed}};
  if (carried != nullptr) payload[0] |= std::byte{kCarriedFlag};
  return {{output.length(), listed}, grid ? grid->bound : 0};
}

}  // namespace sluice::huffman
