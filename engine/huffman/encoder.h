// Codes the chunks of one message as huffman payloads. Needs the default FP environment.
#pragma once

#include "engine/huffman/axes.h"
#include "engine/huffman/book_keeper.h"
#include "engine/pack/codec.h"

namespace sluice::huffman {

struct Written : pack::Packed {
  double bound = 0;  // set if it rounded to a free grid, and not to the plan's
};

// Sizes of some parts of a payload.
struct TileSample {
  size_t tiles = 0;
  size_t start = 0;  // the first tile, which has little to predict from, and what is in no tile
  std::vector<double> others;
};

// With the plan, these decide a payload.
struct Decisions {
  Predictor predictor;
  std::optional<Lengths> built;  // the book that lists may take besides the dictionary's
};

class MappedChunk;

class Encoder {
 public:
  // With a `free_bound`, grids may take any step that keeps it, in place of the plan's.
  Encoder(const std::vector<uint64_t>& shape, int fields, double free_bound);

  // Until the next call, equal plans give equal payloads.
  void next_chunk();

  // Whether the next encode() also chooses the axes and the built book for the chunks that follow,
  // which it does even with no room for a payload. No other call changes what later ones give.
  [[nodiscard]] bool studies() const { return studies_; }

  // Takes over what `other` has learnt, and its place in the message.
  void follow(const Encoder& other);

  // The plan's predictor is only a hint. May write anywhere in `payload`.
  Written encode(const pack::Plan& plan, Bytes chunk, MutableBytes payload);

  // In place of encode(), for a device that codes the chunk. Needs a `free_bound` of 0.
  Decisions decide(const pack::Plan& plan, Bytes chunk);

  // In place of encode(): codes the first tile, and every `stride`th from `first` on.
  TileSample sample(const pack::Plan& plan, Bytes chunk, size_t first, size_t stride);

 private:
  struct Choices;

  Choices prepare(const pack::Plan& plan, Bytes chunk, MappedChunk& mapped);

  Axes axes_;
  BookKeeper books_;
  double free_bound_;
  uint64_t chunks_ = 0;
  bool studies_ = false;
};

}  // namespace sluice::huffman
