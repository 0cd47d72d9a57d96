#include <immintrin.h>

#include "engine/multilevel/segment.h"
#include "engine/pack/vector/prelude.h"

SLUICE_BEGIN_TARGET("avx2,bmi,bmi2,lzcnt,popcnt")
namespace sluice::multilevel {
namespace {

using Ints = int32_t __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(32)));

constexpr uint32_t kWidth = 8;
constexpr uint32_t kVectors = kLanes / kWidth;
using Square = std::array<Ints, kWidth>;  // eight steps of eight lanes
using Row = std::array<Ints, kVectors>;   // one step of all lanes

SLUICE_INLINE __m256i raw(Ints v) { return reinterpret_cast<__m256i>(v); }
SLUICE_INLINE Ints ints(__m256i v) { return reinterpret_cast<Ints>(v); }
SLUICE_INLINE Ints all(int32_t value) { return ints(_mm256_set1_epi32(value)); }
SLUICE_INLINE Ints least(Ints a, Ints b) { return ints(_mm256_min_epi32(raw(a), raw(b))); }
SLUICE_INLINE Ints most(Ints a, Ints b) { return ints(_mm256_max_epi32(raw(a), raw(b))); }
SLUICE_INLINE Ints left(Ints v, Ints bits) { return ints(_mm256_sllv_epi32(raw(v), raw(bits))); }
SLUICE_INLINE Ints right(Ints v, Ints bits) { return ints(_mm256_srlv_epi32(raw(v), raw(bits))); }
SLUICE_INLINE Ints low_bits(Ints v, Ints bits) { return v & ~left(all(-1), bits); }
SLUICE_INLINE bool any(Ints v) { return _mm256_testz_si256(raw(v), raw(v)) == 0; }
SLUICE_INLINE unsigned mask_of(Ints v) { return _mm256_movemask_ps(reinterpret_cast<__m256>(v)); }

SLUICE_INLINE Ints choose(Ints condition, Ints yes, Ints no) {
  return ints(_mm256_blendv_epi8(raw(no), raw(yes), raw(condition)));
}

SLUICE_INLINE Ints get(const void* from) {
  return ints(_mm256_loadu_si256(static_cast<const __m256i*>(from)));
}
SLUICE_INLINE void set(void* to, Ints v) { _mm256_storeu_si256(static_cast<__m256i*>(to), raw(v)); }

SLUICE_INLINE Ints get_halves(const uint16_t* from) {
  return ints(_mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
}
SLUICE_INLINE void set_halves(uint16_t* to, Ints v) {
  const __m128i high = _mm256_extracti128_si256(raw(v), 1);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm_packus_epi32(_mm256_castsi256_si128(raw(v)), high));
}

SLUICE_INLINE void set_halves(uint16_t* first, uint16_t* second, Ints a, Ints b) {
  const __m256i both = _mm256_permute4x64_epi64(_mm256_packus_epi32(raw(a), raw(b)), 0xd8);
  _mm256_storeu2_m128i(reinterpret_cast<__m128i*>(second), reinterpret_cast<__m128i*>(first), both);
}

// The word at `address_of(lane)` for eight lanes. A gather instruction takes several times as long
// on AMD's cores, and on those of Intel's that are guarded against Downfall.
template <class Address>
SLUICE_INLINE Ints look_up(size_t first, const Address& address_of) {
  Square v;
  for (size_t i = 0; i < kWidth; ++i) v[i] = all(load<int32_t>(address_of(first + i)));
  Square pairs;
  for (size_t i = 0; i < kWidth; i += 2) {
    pairs[i] = ints(_mm256_blend_epi32(raw(v[i]), raw(v[i + 1]), 0xaa));
  }
  const __m256i low = _mm256_blend_epi32(raw(pairs[0]), raw(pairs[2]), 0xcc);
  const __m256i high = _mm256_blend_epi32(raw(pairs[4]), raw(pairs[6]), 0xcc);
  return ints(_mm256_blend_epi32(low, high, 0xf0));
}

// Twice the position of the top bit, plus the bit after it.
SLUICE_INLINE Ints half_octaves(Ints v) {
  return (reinterpret_cast<Ints>(__builtin_convertvector(v, Floats)) >> 22) - 2 * 127;
}

SLUICE_INLINE void transpose(Square& v) {
  Square t;
  for (size_t i = 0; i < kWidth; i += 2) {
    t[i] = ints(_mm256_unpacklo_epi32(raw(v[i]), raw(v[i + 1])));
    t[i + 1] = ints(_mm256_unpackhi_epi32(raw(v[i]), raw(v[i + 1])));
  }
  Square u;
  for (size_t i = 0; i < kWidth; i += 2) {
    const size_t from = (i & 4) + (i & 2) / 2;
    u[i] = ints(_mm256_unpacklo_epi64(raw(t[from]), raw(t[from + 2])));
    u[i + 1] = ints(_mm256_unpackhi_epi64(raw(t[from]), raw(t[from + 2])));
  }
  for (size_t i = 0; i < kWidth / 2; ++i) {
    v[i] = ints(_mm256_permute2x128_si256(raw(u[i]), raw(u[i + 4]), 0x20));
    v[i + 4] = ints(_mm256_permute2x128_si256(raw(u[i]), raw(u[i + 4]), 0x31));
  }
}

struct Histories {
  Ints fast{};
  Ints slow{};
  Ints after_mark{};

  [[nodiscard]] SLUICE_INLINE Ints contexts() const {
    const Ints level = half_octaves(fast + slow + History::kFloor) - 16;
    return least(level, all(kAfterMark - 1)) | (after_mark & kAfterMark);
  }

  SLUICE_INLINE void see(Ints codes, Ints marks) {
    after_mark = marks;
    const Ints size = least(ints(_mm256_abs_epi32(raw(codes))), all(History::kLargest));
    fast += ~marks & ((size << 10) - ((fast + 3) >> 2));
    slow += ~marks & ((size << 7) - ((slow + 31) >> 5));
  }
};

SLUICE_INLINE Ints raw_bits(Ints symbols) {
  return ((symbols >> 1) - 2) & (symbols >= all(kPlainSymbols)) & (symbols < all(kMarkSymbol));
}

// For each set of lanes: where a reader finds each one's word, and which lane gives each of the
// last words that a writer stores.
struct Shuffles {
  std::array<std::array<uint8_t, kWidth>, 256> spread{};
  std::array<std::array<uint8_t, kWidth>, 256> collect{};
};

constexpr Shuffles kShuffles = [] {
  Shuffles shuffles;
  for (unsigned mask = 0; mask < 256; ++mask) {
    for (unsigned lane = 0, seen = 0; lane < kWidth; ++lane) {
      if ((mask >> lane & 1) == 0) continue;
      shuffles.collect[mask][kWidth - std::popcount(mask) + seen] = lane;
      shuffles.spread[mask][lane] = seen++;
    }
  }
  return shuffles;
}();

SLUICE_INLINE Ints shuffled(Ints v, const std::array<uint8_t, kWidth>& order) {
  const __m128i bytes = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(order.data()));
  return ints(_mm256_permutevar8x32_epi32(raw(v), _mm256_cvtepu8_epi32(bytes)));
}

SLUICE_INLINE void spill(Ints& states, Ints full, uint16_t*& out) {
  const unsigned mask = mask_of(full);
  set_halves(out - kWidth, shuffled(states & 0xffff, kShuffles.collect[mask]));
  out -= std::popcount(mask);
  states = right(states, full & 16);
}

SLUICE_INLINE void refill(Ints& states, const uint16_t*& in) {
  const Ints low = states < all(kLeastState);
  const unsigned mask = mask_of(low);
  states = left(states, low & 16) | (shuffled(get_halves(in), kShuffles.spread[mask]) & low);
  in += std::popcount(mask);
}

SLUICE_INLINE Ints zigzag(Ints codes) { return (codes + codes) ^ (codes >> 31); }

// 32 lanes are more streams than a CPU follows by itself.
SLUICE_INLINE void prefetch_lane(const int32_t* codes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(codes) + 128));
}

// After the tokens come the low bits of the numbers z, in the same order.
void prepare(const int32_t* codes, uint32_t lane_length, uint16_t* tokens) {
  uint16_t* lows = tokens + kLanes * lane_length;
  std::array<Histories, kVectors> all_histories{};
  for (size_t step = 0; step < lane_length; step += kWidth) {
    for (size_t v = 0; v < kVectors; ++v) {
      Square square;
      for (size_t i = 0; i < kWidth; ++i) {
        const int32_t* lane = codes + (v * kWidth + i) * lane_length + step;
        square[i] = get(lane);
        prefetch_lane(lane);
      }
      transpose(square);
      Histories histories = all_histories[v];
      for (size_t i = 0; i < kWidth; ++i) {
        const Ints code = square[i];
        const Ints marks = code >= all(kFirstMark);
        const Ints z = zigzag(code);
        // With one bit cleared, converting z cannot round it up to the next symbol.
        const Ints size = choose(z < all(kPlainSymbols), z, half_octaves(z & ~(z >> 8)) + 2);
        const Ints symbols = choose(marks, code + (all(kMarkSymbol) - kFirstMark), size);
        const size_t at = (step + i) * kLanes + v * kWidth;
        set_halves(tokens + at, lows + at, histories.contexts() * kSymbols + symbols, z & 0xffff);
        histories.see(code, marks);
      }
      all_histories[v] = histories;
    }
  }
}

SLUICE_INLINE void put_raw(Ints& states, Ints value, Ints bits, uint16_t*& out) {
  spill(states, right(states, all(kStateBits) - bits) > 0, out);
  states = left(states, bits) | low_bits(value, bits);
}

SLUICE_INLINE void put_symbols(Ints& states, Ints ranges, uint16_t*& out) {
  const Ints frequency = ranges >> 16;
  spill(states, states >> (kStateBits - kProbabilityBits) >= frequency, out);
  // The quotient has at most 19 bits, so this is it or one less.
  const Floats inverse = (1 - 0x1p-21F) / __builtin_convertvector(frequency, Floats);
  const Ints quotient =
      __builtin_convertvector(__builtin_convertvector(states, Floats) * inverse, Ints);
  const Ints rest = states - quotient * frequency;
  states = (quotient << kProbabilityBits) + (ranges & 0xffff) + rest +
           ((rest >= frequency) & (all(kCertain) - frequency));
}

uint16_t* encode(const int32_t* codes, const uint16_t* tokens, uint32_t lane_length,
                 const Counts& ranges, uint16_t* out) {
  Row states;
  states.fill(all(kLeastState));
  for (uint32_t step = lane_length; step-- > 0;) {
    const uint16_t* row = tokens + size_t{step} * kLanes;
    const auto range_of = [&](size_t lane) { return &ranges[row[lane]]; };
    Row bits;
    for (size_t v = 0; v < kVectors; ++v) {
      bits[v] = raw_bits(get_halves(row + v * kWidth) & (kSymbols - 1));
    }
    const uint16_t* lows = row + kLanes * lane_length;
    const auto code_of = [&](size_t lane) { return codes + lane * lane_length + step; };
    const Ints some_bits = bits[0] | bits[1] | bits[2] | bits[3];
    if (any(some_bits > all(kRawAtOnce))) {
      for (size_t v = kVectors; v-- > 0;) {
        const Ints z = zigzag(look_up(v * kWidth, code_of));
        put_raw(states[v], z >> kRawAtOnce, most(bits[v] - kRawAtOnce, all(0)), out);
      }
    }
    if (any(some_bits)) {
      for (size_t v = kVectors; v-- > 0;) {
        put_raw(states[v], get_halves(lows + v * kWidth), least(bits[v], all(kRawAtOnce)), out);
      }
    }
    for (size_t v = kVectors; v-- > 0;) {
      put_symbols(states[v], look_up(v * kWidth, range_of), out);
    }
  }
  out -= kStateWords;
  for (size_t v = 0; v < kVectors; ++v) set(out + 2 * kWidth * v, states[v]);
  return out;
}

SLUICE_INLINE Ints take_raw(Ints& states, Ints bits, const uint16_t*& in) {
  const Ints value = low_bits(states, bits);
  refill(states = right(states, bits), in);
  return value;
}

// Finds a slot's symbol and range, in one word.
class SlotFinder {
 public:
  explicit SlotFinder(const DecodeTables& tables) : symbols_(tables.symbols.data()) {
    for (uint32_t i = 0; i < entries_.size(); ++i) {
      const uint32_t range = tables.ranges[i];
      entries_[i] = (range >> 16) << kFrequencyAt | range % kCertain << kStartAt | i % kSymbols;
    }
  }

  SLUICE_INLINE void ask(size_t v, Ints states, Ints contexts) {
    set(&slots_[v * kWidth], contexts * kCertain + (states & (kCertain - 1)));
    set(&firsts_[v * kWidth], contexts * kSymbols);
    // Or compilers take each lane out of the vectors, which is slower than a load.
    asm volatile("" : "+m"(slots_), "+m"(firsts_));
  }

  SLUICE_INLINE Ints take_symbols(size_t v, Ints& states, const uint16_t*& in) const {
    const Ints entries = look_up(
        v * kWidth, [&](size_t lane) { return &entries_[firsts_[lane] + symbols_[slots_[lane]]]; });
    const Ints rest = (states - (entries >> kStartAt)) & (kCertain - 1);
    states = (states >> kProbabilityBits) * (entries >> kFrequencyAt) + rest;
    refill(states, in);
    return entries & (kSymbols - 1);
  }

 private:
  static constexpr int kStartAt = 6;
  static constexpr int kFrequencyAt = kStartAt + kProbabilityBits;

  alignas(Ints) std::array<uint32_t, kLanes> slots_;
  alignas(Ints) std::array<uint32_t, kLanes> firsts_;
  const uint8_t* symbols_;
  Counts entries_;
};

// Turns symbols into the numbers z.
SLUICE_INLINE void add_raw_bits(Row& z, Row& states, const uint16_t*& in) {
  Row bits;
  for (size_t v = 0; v < kVectors; ++v) {
    bits[v] = raw_bits(z[v]);
    z[v] = choose(bits[v] > 0, left((z[v] & 1) + 2, bits[v]), z[v]) |
           take_raw(states[v], least(bits[v], all(kRawAtOnce)), in);
  }
  if (!any((bits[0] | bits[1] | bits[2] | bits[3]) > all(kRawAtOnce))) return;
  for (size_t v = 0; v < kVectors; ++v) {
    z[v] |= take_raw(states[v], most(bits[v] - kRawAtOnce, all(0)), in) << kRawAtOnce;
  }
}

bool decode(std::span<const uint16_t> words, uint32_t lane_length, const DecodeTables& tables,
            int32_t* codes) {
  Row states;
  for (size_t v = 0; v < kVectors; ++v) states[v] = get(words.data() + 2 * kWidth * v);
  const uint16_t* in = words.data() + kStateWords;
  const uint16_t* end = words.data() + words.size();
  std::array<Histories, kVectors> histories{};
  SlotFinder finder(tables);
  for (uint32_t step = 0; step < lane_length && in <= end; step += kWidth) {
    std::array<Square, kVectors> squares;
    for (size_t i = 0; i < kWidth; ++i) {
      for (size_t v = 0; v < kVectors; ++v) finder.ask(v, states[v], histories[v].contexts());
      Row symbols;
      for (size_t v = 0; v < kVectors; ++v) symbols[v] = finder.take_symbols(v, states[v], in);
      Row z = symbols;
      if (any((z[0] | z[1] | z[2] | z[3]) >= all(kPlainSymbols))) add_raw_bits(z, states, in);
      for (size_t v = 0; v < kVectors; ++v) {
        const Ints marks = symbols[v] >= all(kMarkSymbol);
        squares[v][i] =
            choose(marks, z[v] + (kFirstMark - all(kMarkSymbol)), (z[v] >> 1) ^ -(z[v] & 1));
        histories[v].see(squares[v][i], marks);
      }
    }
    for (size_t v = 0; v < kVectors; ++v) {
      transpose(squares[v]);
      for (size_t i = 0; i < kWidth; ++i) {
        int32_t* lane = codes + (v * kWidth + i) * lane_length + step;
        set(lane, squares[v][i]);
        prefetch_lane(lane);
      }
    }
  }
  Ints unfinished{};
  for (const Ints& state : states) unfinished |= state ^ kLeastState;
  return in == end && !any(unfinished);
}

constexpr SegmentCoder kCoder{prepare, encode, decode};

}  // namespace
}  // namespace sluice::multilevel
SLUICE_END_TARGET

const sluice::multilevel::SegmentCoder& sluice::multilevel::avx2_segment_coder() { return kCoder; }
