// The dictionary's code lengths.
#pragma once

#include <string_view>

#include "engine/huffman/codebook.h"

namespace sluice::huffman {

inline constexpr std::array<std::string_view, kDictionaryBooks> kBookDigits{
#include "engine/huffman/dictionary.inc"
};

inline Lengths dictionary_lengths(size_t book) {
  Lengths lengths;
  std::ranges::transform(kBookDigits[book], lengths.begin(), [](char digit) {
    return static_cast<uint8_t>(digit == 'a' ? 10 : digit - '0');
  });
  return lengths;
}

}  // namespace sluice::huffman
