#include "engine/huffman/book_keeper.h"

#include <algorithm>

#include "engine/huffman/book_building.h"
#include "engine/huffman/choices.h"

namespace sluice::huffman {

void BookKeeper::end_study() {
  if (study_) update(*study_);
  study_.reset();
}

void BookKeeper::update(const Summary& summary) {
  const uint64_t ideal = entropy_bits(summary.counts);
  const uint64_t good_enough = good_enough_bits(ideal);
  if (summary.dictionary_bits <= good_enough) {
    built_.reset();
  } else if (!built_ || bits_with(lengths_, summary.counts) > good_enough + excess_bits_) {
    lengths_ = build_lengths(with_neighbours(summary.counts));
    built_ = encode_table(lengths_);
    excess_bits_ = std::max(bits_with(lengths_, summary.counts), ideal) - ideal;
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
  if (!prefers_built(choice.cost, cost, stride)) return choice;
  carries_ = true;
  return {kCarriedBook, cost, &*built_};
}

}  // namespace sluice::huffman
