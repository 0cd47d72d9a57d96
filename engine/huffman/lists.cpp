#include "engine/huffman/lists.h"

namespace sluice::huffman {
namespace {

// Several tables, so that a run of one symbol does not wait on one counter.
template <size_t kStride>
Histogram sample_histogram(const uint8_t* symbols, size_t count) {
  constexpr size_t kTables = 4;
  std::array<std::array<uint8_t, kSymbols>, kTables> tables{};
  size_t i = 0;
  for (; i + (kTables - 1) * kStride < count; i += kTables * kStride) {
    for (size_t k = 0; k < kTables; ++k) ++tables[k][symbols[i + k * kStride]];
  }
  for (; i < count; i += kStride) ++tables[0][symbols[i]];
  Histogram all;
  for (size_t s = 0; s < kSymbols; ++s) {
    all[s] = static_cast<uint8_t>(tables[0][s] + tables[1][s] + tables[2][s] + tables[3][s]);
  }
  return all;
}

}  // namespace

std::byte* write_list(Numbers numbers, bool residuals, BookKeeper& books, std::byte* out,
                      pack::Prefetch meanwhile) {
  const Kernels& loops = kernels();
  const size_t count = numbers.size();
  const int stride = sample_stride(count);
  alignas(64) std::array<uint8_t, kTile> symbols;
  loops.find_symbols(numbers, symbols.data());
  const Histogram histogram = stride == 1
                                  ? sample_histogram<1>(symbols.data(), count)
                                  : sample_histogram<sample_stride(kTile)>(symbols.data(), count);
  const Choice choice = books.choose(histogram, stride, residuals);
  const bool plain = static_cast<size_t>(choice.cost) >= 32 * divide_up(count, stride);
  std::byte* first = out + kListHeadBytes;
  std::byte* end =
      plain ? std::ranges::copy(std::as_bytes(numbers), first).out
            : loops.write_codes(numbers, symbols.data(), *choice.table, first, meanwhile);
  put(put(out, plain ? kPlainBook : choice.book), static_cast<uint16_t>(end - first));
  return end;
}

}  // namespace sluice::huffman
