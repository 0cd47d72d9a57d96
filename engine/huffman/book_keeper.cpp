#include "engine/huffman/book_keeper.h"

namespace sluice::huffman {

void BookKeeper::next_chunk() {
  constexpr uint64_t kCarryingBits = 8 * kCarriedBookBytes;
  const uint64_t ideal = entropy_bits(frame_.counts);
  if (frame_.spent_bits > ideal + ideal / 32 + kCarryingBits) {
    lengths_ = build_lengths(frame_.counts);
    built_ = encode_table(lengths_);
  } else if (frame_.saved_bits < 4 * kCarryingBits) {
    built_.reset();
  }
  begin_frame();
}

Choice BookKeeper::choose(const Histogram& histogram, int stride, bool residuals) {
  Choice choice = choose_from_dictionary(histogram);
  const int32_t cost = built_ ? built_->cost(histogram) : INT32_MAX;
  // The first list to use the built book must gain enough to be worth carrying it.
  if (built_ && cost < choice.cost - (frame_.carries ? 0 : choice.cost / 64)) {
    frame_.saved_bits += static_cast<uint64_t>(choice.cost - cost) * stride;
    frame_.carries = true;
    choice = {kCarriedBook, cost, &*built_};
  }
  if (residuals) {
    for (size_t symbol = 0; symbol < kSymbols; ++symbol) {
      frame_.counts[symbol] += histogram[symbol] * stride;
    }
    frame_.spent_bits += static_cast<uint64_t>(choice.cost) * stride;
  }
  return choice;
}

}  // namespace sluice::huffman
