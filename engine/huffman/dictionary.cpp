#include "engine/huffman/dictionary.h"

#include <mutex>

#include "engine/huffman/kernels.h"

namespace sluice::huffman {
namespace {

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

}  // namespace

Choice choose_from_dictionary(const Histogram& histogram) {
  const auto& tables = encode_tables();
  const uint32_t best = kernels().cheapest_book(histogram, tables.data());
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
