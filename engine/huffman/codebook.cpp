#include "engine/huffman/codebook.h"

#include "engine/huffman/book_building.h"

namespace sluice::huffman {

bool is_complete(const Lengths& lengths) {
  size_t covered = 0;
  for (const uint8_t length : lengths) {
    if (length > kLongestCode) return false;
    if (length != 0) covered += size_t{1} << (kLongestCode - length);
  }
  return lengths[0] != 0 && covered == size_t{1} << kLongestCode;
}

EncodeTable encode_table(const Lengths& lengths) {
  const auto codes = canonical_codes(lengths);
  EncodeTable table{};
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    const size_t as = lengths[symbol] == 0 ? 0 : symbol;
    const unsigned bits = lengths[as] + raw_bits(as);
    table.offset[symbol] = codes[as] - (uint64_t{leading_bits(as)} << bits);
    table.length[symbol] = lengths[as];
    table.bits[symbol] = static_cast<int16_t>(bits);
    if (as == 0 || symbol >= table.brief.bits.size()) continue;
    table.brief.code_low[symbol] = static_cast<uint8_t>(codes[symbol]);
    table.brief.code_high[symbol] = static_cast<uint8_t>(codes[symbol] >> 8);
    table.brief.length[symbol] = lengths[symbol];
    table.brief.bits[symbol] = static_cast<uint8_t>(bits);
  }
  return table;
}

void fill_decode_table(const Lengths& lengths, DecodeTable& table) {
  const auto codes = canonical_codes(lengths);
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    const uint8_t length = lengths[symbol];
    if (length == 0) continue;
    const auto bits = static_cast<uint8_t>(length + raw_bits(symbol));
    const DecodeEntry entry{bits <= 32 ? bits : uint8_t{63}, length,
                            static_cast<uint8_t>(leading_bits(symbol)), bits};
    for (size_t at = codes[symbol]; at < table.size(); at += size_t{1} << length) table[at] = entry;
  }
}

}  // namespace sluice::huffman
