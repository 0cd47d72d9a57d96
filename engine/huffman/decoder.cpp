#include "engine/huffman/decoder.h"

#include "engine/huffman/dictionary.h"
#include "engine/huffman/layout.h"
#include "engine/huffman/list_reader.h"
#include "engine/huffman/loops.h"
#include "engine/huffman/word_buffer.h"
#include "engine/pack/kernels.h"

namespace sluice::huffman {
namespace {

constexpr uint32_t residual_of(uint32_t zigzag, unsigned shift) {
  return (zigzag >> 1 ^ -(zigzag & 1)) << shift;
}

template <class Element, class Make>
void write_elements(size_t count, std::byte* __restrict out, Make make) {
  for (size_t i = 0; i < count; ++i) put<Element>(out + i * sizeof(Element), make(i));
}

template <class Real>
void restore_free(double step, const uint32_t* __restrict words, size_t count, std::byte* out) {
  write_elements<Real>(count, out, [=, narrow = static_cast<Real>(step)](size_t i) {
    return static_cast<Real>(static_cast<int32_t>(words[i])) * narrow;
  });
}

template <class Bits>
void fill_run(Bits value, size_t count, std::byte* out) {
  write_elements<Bits>(count, out, [=](size_t /*i*/) { return value; });
}

class ChunkDecoder {
 public:
  ChunkDecoder(const pack::Parameters& parameters, Bytes payload, MutableBytes chunk)
      : parameters_(parameters),
        chunk_(chunk),
        width_(pack::element_bytes(parameters.mapping)),
        streams_(pack::streams_of(parameters.mapping)),
        elements_(chunk.size() / width_),
        layout_(read_layout(parameters.mapping, chunk.size(), payload)),
        numbers_(layout_.lists.size()),
        buffer_(streams_ * round_up(elements_, kTile) + numbers_apart()) {
    place_lists();
    decode_lists(payload);
  }

  void finish() {
    for (size_t i = 0; i < layout_.streams.size(); ++i) {
      const bool sound = vectorised([&] { return expand(i); });
      require(sound, "list");
    }
    for (size_t s = 0; s < streams_; ++s) sum_differences(layout_.predictor, words(s), elements_);
    for (size_t tile = 0; tile * kTile < elements_; ++tile) restore(tile);
    for (const SectionLayout& section : layout_.sections) apply(section);
    std::ranges::copy(layout_.tail, chunk_.data() + elements_ * width_);
  }

 private:
  [[nodiscard]] uint32_t* words(size_t stream) const {
    return buffer_.data() + stream * round_up(elements_, kTile);
  }
  // `index` counts the streams of all tiles.
  [[nodiscard]] uint32_t* tile_words(size_t index) const {
    return words(index % streams_) + index / streams_ * kTile;
  }
  [[nodiscard]] size_t count(size_t tile) const {
    return std::min(kTile, elements_ - tile * kTile);
  }
  [[nodiscard]] Numbers list(size_t index) const {
    return {numbers_[index], layout_.lists[index].count};
  }

  // Dense lists are decoded where their words belong, and the others after all words.
  [[nodiscard]] size_t numbers_apart() const {
    size_t total = 0;
    for (const ListPlace& place : layout_.lists) total += place.count;
    for (const StreamLayout& stream : layout_.streams) {
      if (stream.form == Form::dense) total -= layout_.lists[stream.numbers].count;
    }
    return total;
  }

  void place_lists() {
    for (size_t i = 0; i < layout_.streams.size(); ++i) {
      const StreamLayout& stream = layout_.streams[i];
      if (stream.form == Form::dense) numbers_[stream.numbers] = tile_words(i);
    }
    uint32_t* apart = words(streams_);
    for (size_t i = 0; i < numbers_.size(); ++i) {
      if (numbers_[i] != nullptr) continue;
      numbers_[i] = apart;
      apart += layout_.lists[i].count;
    }
  }

  void decode_lists(Bytes payload) {
    DecodeTable carried;
    if (layout_.carried[0] != 0) fill_decode_table(layout_.carried, carried);
    std::vector<CodedList> coded;
    coded.reserve(numbers_.size());
    for (size_t i = 0; i < numbers_.size(); ++i) {
      const auto [book, first, bytes, count] = layout_.lists[i];
      if (book == kPlainBook) {
        std::memcpy(numbers_[i], &payload[first], bytes);
        continue;
      }
      const DecodeTable* table = book == kCarriedBook ? &carried : &dictionary_decode_table(book);
      coded.push_back({table, first, first + bytes, count, numbers_[i]});
    }
    // A damaged list may run far past its end, so all are read from a padded copy.
    std::vector<std::byte> padded;
    padded.reserve(payload.size() + kListReach);
    padded.assign(payload.begin(), payload.end());
    padded.resize(payload.size() + kListReach);
    const auto output = pack::Prefetch::after(chunk_.data(), 0, kTile * width_ / streams_);
    require(read_lists(padded.data(), coded, output), "list");
  }

  // Turns a stream's lists into a tile of residuals.
  [[nodiscard]] bool expand(size_t index) const {
    const StreamLayout stream = layout_.streams[index];
    const size_t elements = count(index / streams_);
    uint32_t* __restrict out = tile_words(index);
    if (stream.form == Form::dense) {
      for (size_t i = 0; i < elements; ++i) out[i] = residual_of(out[i] - 1, stream.shift);
      return true;
    }
    std::fill_n(out, elements, 0);
    if (stream.form == Form::zero) return true;
    const uint32_t* number = numbers_[stream.numbers];
    for (uint64_t rest = stream.groups; rest != 0; rest &= rest - 1, number += kGroup) {
      uint32_t* group = out + kGroup * std::countr_zero(rest);
      for (size_t i = 0; i < kGroup; ++i) group[i] = residual_of(number[i] - 1, stream.shift);
    }
    if (stream.form == Form::groups) return true;
    size_t after = 0;
    for (const uint32_t gap : list(stream.places)) {
      after += gap;
      if (gap == 0 || after > elements) return false;
      out[after - 1] = residual_of(*number++, stream.shift);
    }
    return true;
  }

  void restore(size_t tile) const {
    const pack::Words in{words(0) + tile * kTile, words(streams_ - 1) + tile * kTile};
    const size_t elements = count(tile);
    std::byte* out = chunk_.data() + tile * kTile * width_;
    if (layout_.step != 0 && width_ == 4) {
      vectorised([&] { restore_free<float>(layout_.step, in[0], elements, out); });
    } else if (layout_.step != 0) {
      vectorised([&] { restore_free<double>(layout_.step, in[0], elements, out); });
    } else if (elements == kTile) {
      pack::kernels().restore(parameters_, in, out);
    } else {
      std::array<std::byte, kTile * sizeof(double)> whole;
      for (uint32_t* stream : in) std::fill(stream + elements, stream + kTile, 0);
      pack::kernels().restore(parameters_, in, whole.data());
      std::copy_n(whole.data(), elements * width_, out);
    }
  }

  void apply(const SectionLayout& section) const {
    const size_t elements = count(section.tile);
    const Numbers gaps = list(section.edges);
    const bool common = section.values.size() == width_;
    Bytes values = section.values;
    size_t after = 0;
    const auto edge = [&](size_t i) {
      if (i == gaps.size()) return elements;
      after += gaps[i];
      require(gaps[i] != 0 && after <= elements, "escape section");
      return after - 1;
    };
    for (size_t i = 0; i < gaps.size(); i += 2) {
      const size_t first = edge(i);
      const size_t run = edge(i + 1) - first;
      std::byte* out = chunk_.data() + (section.tile * kTile + first) * width_;
      if (!common) {
        require(run * width_ <= values.size(), "escape section");
        std::memcpy(out, values.data(), run * width_);
        values = values.subspan(run * width_);
      } else if (width_ == 2) {
        fill_run(load<uint16_t>(values.data()), run, out);
      } else if (width_ == 4) {
        fill_run(load<uint32_t>(values.data()), run, out);
      } else {
        fill_run(load<uint64_t>(values.data()), run, out);
      }
    }
    require(common || values.empty(), "escape section");
  }

  const pack::Parameters& parameters_;
  MutableBytes chunk_;
  size_t width_;
  size_t streams_;
  size_t elements_;
  Layout layout_;
  std::vector<uint32_t*> numbers_;  // of each list
  WordBuffer buffer_;
};

}  // namespace

void decode(const pack::Parameters& parameters, Bytes payload, MutableBytes chunk) {
  ChunkDecoder(parameters, payload, chunk).finish();
}

}  // namespace sluice::huffman
