#include "engine/huffman/kernels.h"

#include "engine/huffman/code_writer.h"
#include "engine/huffman/loops.h"

namespace sluice::huffman {
namespace {

Mask make_numbers(unsigned shift, uint32_t* words) {
  for (size_t i = 0; i < kTile; ++i) {
    const int32_t residual = static_cast<int32_t>(words[i]) >> shift;
    words[i] = (static_cast<uint32_t>(residual) << 1 ^ static_cast<uint32_t>(residual >> 31)) + 1;
  }
  return mask_where([&](size_t i) { return words[i] != 1; });
}

void find_symbols(Numbers numbers, uint8_t* __restrict symbols) {
  for (size_t i = 0; i < numbers.size(); ++i) {
    symbols[i] = static_cast<uint8_t>(symbol_of(numbers[i]));
  }
}

uint32_t cheapest_book(const Histogram& histogram, const EncodeTable* dictionary) {
  const size_t first = first_candidate(histogram);
  uint32_t least = UINT32_MAX;
  for (size_t book = first; book < first + kCandidates; ++book) {
    least = std::min(least, static_cast<uint32_t>(dictionary[book].cost(histogram) << 8 | book));
  }
  return least;
}

std::byte* write_codes(Numbers numbers, const uint8_t* symbols, const EncodeTable& table,
                       std::byte* out, pack::Prefetch /*meanwhile*/) {
  CodeWriter writer(table, out);
  writer.write(numbers.data(), symbols, numbers.size());
  return writer.end();
}

}  // namespace

const Kernels& kernels() {
#if defined(__x86_64__)
  if (uses_avx2()) return avx2_kernels();
#endif
  static constexpr Kernels kPortable{make_numbers, find_symbols, cheapest_book, write_codes};
  return kPortable;
}

}  // namespace sluice::huffman
