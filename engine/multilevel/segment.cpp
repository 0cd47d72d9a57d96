// For any CPU. What needs no table is done for all lanes in a row, so that compilers use vectors.
#include "engine/multilevel/segment.h"

#include "engine/vectorised.h"

namespace sluice::multilevel {
namespace {

using States = std::array<uint32_t, kLanes>;
using Row = std::array<int32_t, kLanes>;  // one step of all lanes

constexpr int32_t kFirstRawSymbol = kPlainSymbols;
constexpr int32_t kFirstMarkSymbol = kMarkSymbol;

int32_t mask_if(bool condition) { return -static_cast<int32_t>(condition); }
int32_t zigzag(int32_t code) { return code << 1 ^ code >> 31; }

// Twice the position of the top bit, plus the bit after it.
int32_t half_octaves(int32_t value) {
  return (std::bit_cast<int32_t>(static_cast<float>(value)) >> 22) - 2 * 127;
}

int32_t symbol_of(int32_t code) {
  const int32_t z = zigzag(code);
  // With one bit cleared, converting z cannot round it up to the next symbol.
  const int32_t size = half_octaves(z & ~(z >> 8)) + 2;
  const int32_t symbol = z + ((size - z) & mask_if(z >= kFirstRawSymbol));
  return symbol + ((code - kFirstMark + kFirstMarkSymbol - symbol) & mask_if(code >= kFirstMark));
}

// A History for each lane.
struct Histories {
  Row fast{};
  Row slow{};
  Row contexts{};

  void see(const Row& codes) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const int32_t mark = mask_if(codes[lane] >= kFirstMark);
      const int32_t size = std::min<int32_t>(std::abs(codes[lane]), History::kLargest);
      fast[lane] += ~mark & ((size << 10) - ((fast[lane] + 3) >> 2));
      slow[lane] += ~mark & ((size << 7) - ((slow[lane] + 31) >> 5));
      const int32_t level = half_octaves(fast[lane] + slow[lane] + History::kFloor) - 16;
      contexts[lane] = std::min<int32_t>(level, kAfterMark - 1) | (mark & kAfterMark);
    }
  }
};

// The raw bits of one step, which go in two parts.
struct RawBits {
  Row bits;
  uint32_t lanes = 0;  // a bit for each lane that has any
  uint32_t parts = 0;

  template <class Tokens>
  explicit RawBits(const Tokens* tokens) {
    static constexpr auto kBitOf = [] {
      States bit_of;
      for (uint32_t lane = 0; lane < kLanes; ++lane) bit_of[lane] = 1U << lane;
      return bit_of;
    }();
    int32_t some = 0;
    uint32_t found = 0;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const int32_t symbol = tokens[lane] & (kSymbols - 1);
      const int32_t raw = mask_if(symbol >= kFirstRawSymbol) & mask_if(symbol < kFirstMarkSymbol);
      some |= bits[lane] = ((symbol >> 1) - 2) & raw;
      found |= kBitOf[lane] & raw;
    }
    lanes = found;
    parts = some > int32_t{kRawAtOnce} ? 2 : 1;
  }

  [[nodiscard]] uint32_t in_part(uint32_t lane, uint32_t part) const {
    const uint32_t low = std::min<uint32_t>(bits[lane], kRawAtOnce);
    return part == 0 ? low : bits[lane] - low;
  }
};

void prepare(const int32_t* codes, uint32_t lane_length, uint16_t* tokens) {
  Histories histories;
  for (size_t step = 0; step < lane_length; ++step) {
    Row row;
    for (size_t lane = 0; lane < kLanes; ++lane) row[lane] = codes[lane * lane_length + step];
    for (size_t lane = 0; lane < kLanes; ++lane) {
      tokens[step * kLanes + lane] = histories.contexts[lane] * kSymbols + symbol_of(row[lane]);
    }
    histories.see(row);
  }
}

uint16_t* encode(const int32_t* codes, const uint16_t* tokens, uint32_t lane_length,
                 const Counts& ranges, uint16_t* out) {
  States states;
  states.fill(kLeastState);
  const auto spilled = [&](uint32_t state, uint32_t full) {
    out[-1] = static_cast<uint16_t>(state);
    out -= full;
    return state >> 16 * full;
  };
  for (uint32_t step = lane_length; step-- > 0;) {
    const uint16_t* row = tokens + step * kLanes;
    const RawBits raw(row);
    for (uint32_t part = raw.parts; part-- > 0;) {
      for (uint32_t left = raw.lanes; left != 0; left ^= std::bit_floor(left)) {
        const uint32_t lane = std::bit_width(left) - 1;
        const uint32_t bits = raw.in_part(lane, part);
        const uint32_t value = zigzag(codes[lane * lane_length + step]) >> part * kRawAtOnce;
        const uint32_t state = spilled(states[lane], states[lane] >> (kStateBits - bits) != 0);
        states[lane] = state << bits | (value & ((1U << bits) - 1));
      }
    }
    for (uint32_t lane = kLanes; lane-- > 0;) {
      const uint32_t range = ranges[row[lane]];
      const uint32_t frequency = range >> 16;
      const uint32_t state =
          spilled(states[lane], states[lane] >> (kStateBits - kProbabilityBits) >= frequency);
      states[lane] = state / frequency * kCertain + state % frequency + (range & 0xffff);
    }
  }
  out -= kStateWords;
  std::memcpy(out, states.data(), sizeof states);
  return out;
}

Row codes_of(const Row& symbols, const Row& z) {
  Row codes;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    const int32_t mark = mask_if(symbols[lane] >= kFirstMarkSymbol);
    codes[lane] = (mark & (symbols[lane] + kFirstMark - kFirstMarkSymbol)) |
                  (~mark & (z[lane] >> 1 ^ -(z[lane] & 1)));
  }
  return codes;
}

bool decode(std::span<const uint16_t> words, uint32_t lane_length, const DecodeTables& tables,
            int32_t* codes) {
  auto states = load<States>(words.data());
  const uint16_t* in = words.data() + kStateWords;
  const uint16_t* end = words.data() + words.size();
  const auto refilled = [&](uint32_t state) {
    const uint32_t low = state < kLeastState;
    state = state << 16 * low | (*in & -low);
    in += low;
    return state;
  };
  Histories histories;
  for (size_t step = 0; step < lane_length && in <= end; ++step) {
    Row symbols;
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const size_t context = histories.contexts[lane];
      const uint32_t slot = states[lane] % kCertain;
      symbols[lane] = tables.symbols[context * kCertain + slot];
      const uint32_t range = tables.ranges[context * kSymbols + symbols[lane]];
      states[lane] = refilled(states[lane] / kCertain * (range >> 16) + slot - (range & 0xffff));
    }
    Row z = symbols;
    const RawBits raw(symbols.data());
    for (uint32_t part = 0; part < raw.parts; ++part) {
      for (uint32_t left = raw.lanes; left != 0; left &= left - 1) {
        const uint32_t lane = std::countr_zero(left);
        const uint32_t bits = raw.in_part(lane, part);
        if (part == 0) z[lane] = (2 + (z[lane] & 1)) << raw.bits[lane];
        z[lane] |= (states[lane] & ((1U << bits) - 1)) << part * kRawAtOnce;
        states[lane] = refilled(states[lane] >> bits);
      }
    }
    const Row row = codes_of(symbols, z);
    histories.see(row);
    for (size_t lane = 0; lane < kLanes; ++lane) codes[lane * lane_length + step] = row[lane];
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
