#include "engine/huffman/book_keeper.h"

#include <algorithm>

namespace sluice::huffman {
namespace {

// What a list must gain from the built book, which a few such lists thus pay for.
constexpr int32_t kLeastGainBits = 16;

uint64_t bits_with(const EncodeTable& table, const Counts& counts) {
  uint64_t bits = 0;
  for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
    bits += uint64_t{counts[symbol]} * table.bits[symbol];
  }
  return bits;
}

// A sample misses rare symbols, which would cost as much as outliers.
Counts with_neighbours(const Counts& counts) {
  Counts wider = counts;
  for (size_t symbol = 2; symbol < kSymbols; ++symbol) {
    if (counts[symbol] == 0 && (counts[symbol - 1] | counts[symbol - 2]) != 0) wider[symbol] = 1;
  }
  return wider;
}

}  // namespace

void BookKeeper::end_study(size_t sparseness) {
  if (study_) update(*study_, sparseness);
  study_.reset();
}

void BookKeeper::update(const Summary& summary, size_t sparseness) {
  const uint64_t ideal = entropy_bits(summary.counts);
  const uint64_t good_enough = ideal + ideal / 32 + 8 * kCarriedBookBytes / sparseness;
  if (summary.dictionary_bits <= good_enough) {
    built_.reset();
  } else if (!built_ || bits_with(*built_, summary.counts) > good_enough + excess_bits_) {
    lengths_ = build_lengths(with_neighbours(summary.counts));
    built_ = encode_table(lengths_);
    excess_bits_ = std::max(bits_with(*built_, summary.counts), ideal) - ideal;
  }
}

Choice BookKeeper::choose(const Histogram& histogram, int stride, bool residuals) {
  const Choice choice = choose_from_dictionary(histogram);
  if (study_ && residuals) {
    for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
      study_->counts[symbol] += histogram[symbol] * stride;
    }
    study_->dictionary_bits += static_cast<uint64_t>(choice.cost) * stride;
  }
  if (!built_) return choice;
  const int32_t cost = built_->cost(histogram);
  if ((choice.cost - cost) * stride < kLeastGainBits) return choice;
  carries_ = true;
  return {kCarriedBook, cost, &*built_};
}

}  // namespace sluice::huffman
