#include "engine/multilevel/segment.h"

#include "engine/vectorised.h"

namespace sluice::multilevel {
namespace {

using States = std::array<uint32_t, kLanes>;

// The raw bits of a token go in two parts.
uint32_t part_bits(uint32_t symbol, uint32_t part) {
  const uint32_t bits = raw_bits_of(symbol);
  return part == 0 ? std::min(bits, kRawAtOnce) : bits - std::min(bits, kRawAtOnce);
}

void prepare(const int32_t* codes, uint32_t lane_length, uint16_t* tokens) {
  for (uint32_t lane = 0; lane < kLanes; ++lane) {
    History history;
    for (uint32_t step = 0; step < lane_length; ++step) {
      const int32_t code = codes[lane * lane_length + step];
      const Token token = token_of(code);
      tokens[step * kLanes + lane] = history.context() * kSymbols + token.symbol;
      history.see(code);
    }
  }
}

uint16_t* encode(const int32_t* codes, const uint16_t* tokens, uint32_t lane_length,
                 const Counts& ranges, uint16_t* out) {
  States states;
  states.fill(kLeastState);
  const auto spill = [&](uint32_t& state) {
    *--out = static_cast<uint16_t>(state);
    state >>= 16;
  };
  for (uint32_t step = lane_length; step-- > 0;) {
    const uint16_t* row = tokens + step * kLanes;
    for (const uint32_t part : {1, 0}) {
      for (uint32_t lane = kLanes; lane-- > 0;) {
        const uint32_t bits = part_bits(row[lane] % kSymbols, part);
        if (bits == 0) continue;
        if (states[lane] >> (kStateBits - bits) != 0) spill(states[lane]);
        const uint32_t raw = token_of(codes[lane * lane_length + step]).raw >> part * kRawAtOnce;
        states[lane] = states[lane] << bits | (raw & ((1U << bits) - 1));
      }
    }
    for (uint32_t lane = kLanes; lane-- > 0;) {
      const uint32_t frequency = ranges[row[lane]] >> 16;
      uint32_t& state = states[lane];
      if (state >> (kStateBits - kProbabilityBits) >= frequency) spill(state);
      state = state / frequency * kCertain + state % frequency + (ranges[row[lane]] & 0xffff);
    }
  }
  out -= kStateWords;
  std::memcpy(out, states.data(), sizeof states);
  return out;
}

bool decode(std::span<const uint16_t> words, uint32_t lane_length, const DecodeTables& tables,
            int32_t* codes) {
  auto states = load<States>(words.data());
  const uint16_t* in = words.data() + kStateWords;
  const uint16_t* end = words.data() + words.size();
  const auto refill = [&](uint32_t& state) {
    if (state < kLeastState) state = state << 16 | *in++;
  };
  std::array<History, kLanes> histories{};
  std::array<Token, kLanes> tokens;
  for (uint32_t step = 0; step < lane_length && in <= end; ++step) {
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      const uint32_t context = histories[lane].context();
      const uint32_t slot = states[lane] % kCertain;
      tokens[lane] = {tables.symbols[context * kCertain + slot], 0};
      const uint32_t range = tables.ranges[context * kSymbols + tokens[lane].symbol];
      states[lane] = states[lane] / kCertain * (range >> 16) + slot - (range & 0xffff);
      refill(states[lane]);
    }
    for (const uint32_t part : {0, 1}) {
      for (uint32_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t bits = part_bits(tokens[lane].symbol, part);
        if (bits == 0) continue;
        tokens[lane].raw |= (states[lane] & ((1U << bits) - 1)) << part * kRawAtOnce;
        refill(states[lane] >>= bits);
      }
    }
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      histories[lane].see(codes[lane * lane_length + step] = code_of(tokens[lane]));
    }
  }
  return in == end && std::ranges::count(states, kLeastState) == kLanes;
}

}  // namespace

const SegmentCoder& segment_coder() {
#if defined(__x86_64__)
  if (uses_avx2()) return avx2_segment_coder();
#endif
  static constexpr SegmentCoder kPlain{prepare, encode, decode};
  return kPlain;
}

}  // namespace sluice::multilevel
