// The alphabet of the entropy coder, and the contexts that choose its tables.
#pragma once

#include <algorithm>

#include "engine/multilevel/quantiser.h"

namespace sluice::multilevel {

inline constexpr uint32_t kSymbols = 64;
inline constexpr uint32_t kPlainSymbols = 8;  // those that have no raw bits
inline constexpr uint32_t kMarkSymbol = kSymbols - kMarks;
inline constexpr uint32_t kContexts = 32;
inline constexpr uint32_t kAfterMark = kContexts - 1;

// A segment is 32 lanes, each with a rANS state of its own, that share one run of 16-bit words.
inline constexpr uint32_t kLanes = 32;
inline constexpr uint32_t kLongestLane = 8192;
inline constexpr uint32_t kLaneUnit = 16;
inline constexpr uint32_t kProbabilityBits = 12;
inline constexpr uint32_t kCertain = 1 << kProbabilityBits;
inline constexpr uint32_t kStateBits = 31;
inline constexpr uint32_t kLeastState = 1 << 15;
inline constexpr uint32_t kRawAtOnce = 15;  // bits

struct Token {
  uint32_t symbol;
  uint32_t raw;
};

constexpr uint32_t raw_bits_of(uint32_t symbol) {
  return symbol < kPlainSymbols || symbol >= kMarkSymbol ? 0 : symbol / 2 - 2;
}

constexpr Token token_of(int32_t code) {
  if (code >= kFirstMark) return {kMarkSymbol + (code - kFirstMark), 0};
  const uint32_t z = static_cast<uint32_t>(code) << 1 ^ static_cast<uint32_t>(code >> 31);
  if (z < kPlainSymbols) return {z, 0};
  const uint32_t bits = std::bit_width(z) - 2;
  return {2 * bits + 2 + (z >> bits), z & ((1U << bits) - 1)};
}

constexpr int32_t code_of(Token token) {
  if (token.symbol >= kMarkSymbol) {
    return kFirstMark + static_cast<int32_t>(token.symbol - kMarkSymbol);
  }
  const uint32_t bits = raw_bits_of(token.symbol);
  const uint32_t z = bits == 0 ? token.symbol : (2 + token.symbol % 2) << bits | token.raw;
  return static_cast<int32_t>(z >> 1 ^ -(z & 1));
}

// Follows how large a lane's codes have been of late, over about 4 and about 32 of them.
struct History {
  static constexpr uint32_t kLargest = 2047;
  static constexpr uint32_t kFloor = 256;
  uint32_t fast = 0;
  uint32_t slow = 0;
  bool after_mark = false;

  // Two contexts for each doubling.
  [[nodiscard]] constexpr uint32_t context() const {
    const uint32_t level = fast + slow + kFloor;
    const uint32_t shift = std::bit_width(level) - 2;
    return after_mark ? kAfterMark : std::min(2 * shift + (level >> shift) - 16, kAfterMark - 1);
  }

  constexpr void see(int32_t code) {
    after_mark = code >= kFirstMark;
    if (after_mark) return;
    // A copy, since a GPU cannot follow a reference to the constant.
    const uint32_t size = std::min<uint32_t>(code < 0 ? -code : code, uint32_t{kLargest});
    fast += (size << 10) - ((fast + 3) >> 2);
    slow += (size << 7) - ((slow + 31) >> 5);
  }
};

// How a block's codes are dealt out; zeros fill the last segment.
struct Segments {
  uint32_t lane_length = 0;
  uint32_t count = 0;

  constexpr Segments(uint32_t codes, uint32_t length)
      : lane_length(length), count(divide_up(codes, kLanes * length)) {}

  [[nodiscard]] constexpr uint32_t codes_each() const { return kLanes * lane_length; }
};

// The encoder's choice: an even number of segments, for two threads, with lanes that do not
// meet in the same sets of a cache.
constexpr Segments segments_for(uint32_t codes) {
  constexpr uint32_t kUsual = kLanes * 4096;
  const uint32_t wanted = codes <= kUsual / 2 ? 1 : round_up(divide_up(codes, kUsual), 2);
  return {codes,
          static_cast<uint32_t>(divide_up(codes, wanted * kLanes * kLaneUnit) | 1) * kLaneUnit};
}

}  // namespace sluice::multilevel
