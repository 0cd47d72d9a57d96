// How likely each symbol is in each context, from a block's own counts.
#pragma once

#include <vector>

#include "engine/multilevel/payload_reader.h"
#include "engine/multilevel/symbols.h"

namespace sluice::multilevel {

// Indexed by context * kSymbols + symbol.
using Counts = std::array<uint32_t, kContexts * kSymbols>;

// A frame holds the roots of the counts, which is as precise as chance allows.
struct Model {
  Counts roots{};

  static Model of(const Counts& counts);
  static Model read(PayloadReader& reader);
  void write(std::vector<std::byte>& out) const;

  // Each symbol's start in the low half and its frequency in the high one, out of kCertain.
  [[nodiscard]] Counts ranges() const;
};

// The inverse of Model::ranges(): the symbol of each slot of each context.
struct DecodeTables {
  Counts ranges;
  std::array<uint8_t, kContexts * kCertain + 3> symbols;  // vectors load four bytes at a time

  explicit DecodeTables(const Model& model);
};

}  // namespace sluice::multilevel
