#include "engine/huffman/dictionary.h"

#include <algorithm>
#include <mutex>
#include <string_view>

#include "engine/huffman/loops.h"

namespace sluice::huffman {
namespace {

constexpr size_t kFamilies = 3;
constexpr size_t kCandidates = 4 * kFamilies;

constexpr std::array<std::string_view, kDictionaryBooks> kBooks{
#include "engine/huffman/dictionary.inc"
};

const std::array<EncodeTable, kDictionaryBooks>& encode_tables() {
  static const auto tables = [] {
    std::array<EncodeTable, kDictionaryBooks> all;
    for (size_t book = 0; book < all.size(); ++book) {
      all[book] = encode_table(dictionary_lengths(book));
    }
    return all;
  }();
  return tables;
}

// The scales are half an octave apart, as the symbols are.
size_t first_candidate(const Histogram& histogram) {
  int32_t count = 0;
  int32_t sum = 0;
  for (int16_t symbol = 0; symbol < int16_t{kSymbols}; ++symbol) {
    count += histogram[symbol];
    sum += histogram[symbol] * symbol;
  }
  const size_t mean = sum / count;
  const size_t scale = mean < 3 ? mean / 2 : mean + (mean < 6 ? 0 : 1);
  return std::min(scale * kFamilies, kDictionaryBooks - kCandidates);
}

}  // namespace

Lengths dictionary_lengths(size_t book) {
  Lengths lengths;
  std::ranges::transform(kBooks[book], lengths.begin(), [](char digit) {
    return static_cast<uint8_t>(digit == 'a' ? 10 : digit - '0');
  });
  return lengths;
}

Choice choose_from_dictionary(const Histogram& histogram) {
  const auto& tables = encode_tables();
  const auto best = vectorised([&] {
    const size_t first = first_candidate(histogram);
    uint32_t least = UINT32_MAX;  // the cost, and below it the book
    for (size_t book = first; book < first + kCandidates; ++book) {
      least = std::min(least, static_cast<uint32_t>(tables[book].cost(histogram) << 8 | book));
    }
    return least;
  });
  return {static_cast<uint8_t>(best), static_cast<int32_t>(best >> 8), &tables[best & 0xff]};
}

// Filled at first use, since most messages name a few books only.
const DecodeTable& dictionary_decode_table(size_t book) {
  static std::array<DecodeTable, kDictionaryBooks> tables;
  static std::array<std::once_flag, kDictionaryBooks> filled;
  std::call_once(filled[book], [&] { fill_decode_table(dictionary_lengths(book), tables[book]); });
  return tables[book];
}

}  // namespace sluice::huffman
