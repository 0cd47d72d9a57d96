#include "engine/huffman/layout.h"

#include <algorithm>
#include <string>

#include "engine/header.h"

namespace sluice::huffman {
namespace {

class Walker {
 public:
  Walker(pack::Mapping mapping, Bytes payload)
      : mapping_(mapping), width_(pack::element_bytes(mapping)), payload_(payload) {}

  Layout walk(size_t chunk_bytes) {
    const size_t elements = chunk_bytes / width_;
    const size_t tiles = divide_up(elements, kTile);
    layout_.streams.reserve(tiles * pack::streams_of(mapping_));
    layout_.lists.reserve(2 * tiles);
    const unsigned flags = next<uint8_t>();
    read_parameters(flags);
    for (size_t tile = 0; tile < tiles; ++tile) {
      read_tile(tile, std::min(kTile, elements - tile * kTile));
    }
    if ((flags & kCarriedFlag) != 0) read_book();
    for (const ListPlace& list : layout_.lists) {
      require(list.book != kCarriedBook || (flags & kCarriedFlag) != 0, "codebook");
    }
    layout_.tail = take(chunk_bytes % width_);
    require(round_up(used_, kFrameAlignment) == payload_.size(), "length");
    return std::move(layout_);
  }

 private:
  Bytes take(size_t bytes) {
    require(bytes <= payload_.size() - used_, "length");
    used_ += bytes;
    return payload_.subspan(used_ - bytes, bytes);
  }

  template <class T>
  T next() {
    return load<T>(take(sizeof(T)).data());
  }

  void read_parameters(unsigned flags) {
    require(flags < 2 * kCarriedFlag && (flags & kDistancesMask) <= kMaxDistances, "predictor");
    for (unsigned k = 0; k < (flags & kDistancesMask); ++k) {
      layout_.predictor = layout_.predictor.with(next<uint16_t>());
      require(layout_.predictor.distances[k] != 0, "predictor");
    }
    if ((flags & kStepFlag) == 0) return;
    layout_.step = next<double>();
    require(mapping_ == pack::Mapping::grid32 || mapping_ == pack::Mapping::grid64, "step");
    require(layout_.step >= power_of_two(pack::min_exponent(width_)) &&
                layout_.step <= power_of_two(pack::max_exponent(width_) + 1),
            "step");
  }

  size_t read_list(size_t count) {
    const auto book = next<uint8_t>();
    const size_t bytes = next<uint16_t>();
    require(book < kDictionaryBooks || book >= kCarriedBook, "codebook");
    // No code is shorter than a bit, which also bounds the memory that the numbers take.
    require(count != 0 && count <= 8 * bytes && (book != kPlainBook || bytes == 4 * count), "list");
    layout_.lists.push_back({book, used_, bytes, count});
    take(bytes);
    return layout_.lists.size() - 1;
  }

  size_t read_places(size_t count) {
    const size_t places = next<uint16_t>();
    require(places <= count, "list");
    return read_list(places);
  }

  // Returns whether escapes follow.
  bool read_stream(size_t count) {
    const unsigned head = next<uint8_t>();
    StreamLayout stream{static_cast<Form>(head & 3), head >> kShiftPosition & 31};
    if (stream.form == Form::groups) {
      stream.groups = next<uint64_t>();
      require(static_cast<size_t>(std::bit_width(stream.groups)) <= divide_up(count, kGroup),
              "list");
      count = kGroup * std::popcount(stream.groups);
    } else if (stream.form == Form::sparse) {
      stream.places = read_places(count);
      count = layout_.lists.back().count;
    }
    if (stream.form != Form::zero) stream.numbers = read_list(count);
    layout_.streams.push_back(stream);
    return (head & kEscapesFlag) != 0;
  }

  void read_tile(size_t tile, size_t count) {
    bool more = false;
    for (size_t s = 0; s < pack::streams_of(mapping_); ++s) {
      require(!more, "escape section");
      more = read_stream(count);
    }
    for (int section = 0; more; ++section) {
      require(section < 2 && pack::is_grid(mapping_), "escape section");
      const unsigned head = next<uint16_t>();
      more = (head & kAnotherSectionFlag) != 0;
      const size_t edges = read_places(count);
      layout_.sections.push_back({tile, edges, take((head & ~kAnotherSectionFlag) * width_)});
    }
  }

  void read_book() {
    for (size_t symbol = 0; symbol < kSymbols; symbol += 2) {
      const auto pair = next<uint8_t>();
      layout_.carried[symbol] = pair & 15;
      layout_.carried[symbol + 1] = pair >> 4;
    }
    require(is_complete(layout_.carried), "codebook");
  }

  pack::Mapping mapping_;
  size_t width_;
  Bytes payload_;
  size_t used_ = 0;
  Layout layout_;
};

}  // namespace

void require(bool sound, const char* part) {
  if (!sound) throw_damaged_frame(std::string("its payload has a wrong ") + part);
}

Layout read_layout(pack::Mapping mapping, size_t chunk_bytes, Bytes payload) {
  return Walker(mapping, payload).walk(chunk_bytes);
}

}  // namespace sluice::huffman
