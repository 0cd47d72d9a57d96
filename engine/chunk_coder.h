// Codes one chunk to a bound. Needs the default FP environment.
#pragma once

#include "engine/device.h"
#include "engine/huffman/encoder.h"
#include "engine/pack/planner.h"

namespace sluice {

class FpgaCoder;

// A payload that lies in place, unless the chunk is remote; with no bytes, the chunk is better
// stored.
struct Coded {
  pack::Plan plan{};
  size_t bytes = 0;
  double free_bound = 0;  // set if it rounded to a free grid, and not to the plan's
  DeviceKind device = DeviceKind::cpu;

  // No value moved further.
  [[nodiscard]] double bound() const;
};

struct ChunkCoder {
  const Device& device;
  pack::Planner& planner;  // has looked at the chunk
  Bytes chunk;
  MutableBytes payload;                 // a payload that does not fit here is not worth having
  huffman::Encoder* huffman = nullptr;  // without it, the device codes pack
  FpgaCoder* fpga = nullptr;            // codes what it can, in place of those

  // What code() starts from. None for noise, which is better stored.
  [[nodiscard]] std::optional<pack::Estimate> estimate(std::optional<int> exponent) const;

  // Rounds to multiples of 2^exponent; lossless without one.
  [[nodiscard]] Coded code(std::optional<int> exponent) const;

  [[nodiscard]] Coded code(const pack::Estimate& estimate) const;

  // Learns all that code() would for the chunks that follow, and writes nothing.
  void study(std::optional<int> exponent) const;

  [[nodiscard]] huffman::Written encode(const pack::Plan& plan) const;
};

}  // namespace sluice
