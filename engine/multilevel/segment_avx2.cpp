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

template <int kScale>
SLUICE_INLINE Ints look_up(const void* table, Ints index) {
  return ints(_mm256_i32gather_epi32(static_cast<const int*>(table), raw(index), kScale));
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

// Leaves the numbers z where the codes were, with each square transposed.
void prepare(int32_t* codes, uint32_t lane_length, uint16_t* tokens) {
  for (uint32_t lane = 0; lane < kLanes; lane += kWidth) {
    Histories histories;
    for (uint32_t step = 0; step < lane_length; step += kWidth) {
      int32_t* corner = codes + lane * lane_length + step;
      Square square;
      for (size_t i = 0; i < kWidth; ++i) square[i] = get(corner + i * lane_length);
      transpose(square);
      for (size_t i = 0; i < kWidth; ++i) {
        const Ints code = square[i];
        const Ints marks = code >= all(kFirstMark);
        const Ints z = (code + code) ^ (code >> 31);
        // With one bit cleared, converting z cannot round it up to the next symbol.
        const Ints size = choose(z < all(kPlainSymbols), z, half_octaves(z & ~(z >> 8)) + 2);
        const Ints symbols = choose(marks, code + (all(kMarkSymbol) - kFirstMark), size);
        set_halves(tokens + (step + i) * kLanes + lane, histories.contexts() * kSymbols + symbols);
        histories.see(code, marks);
        set(corner + i * lane_length, z);
      }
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
  Ints quotient = __builtin_convertvector(__builtin_convertvector(states, Floats) * inverse, Ints);
  Ints rest = states - quotient * frequency;
  const Ints short_by_one = rest >= frequency;
  quotient -= short_by_one;
  rest -= short_by_one & frequency;
  states = (quotient << kProbabilityBits) + rest + (ranges & 0xffff);
}

uint16_t* encode(const int32_t* numbers, const uint16_t* tokens, uint32_t lane_length,
                 const Counts& ranges, uint16_t* out) {
  Row states;
  states.fill(all(kLeastState));
  for (uint32_t step = lane_length; step-- > 0;) {
    Row row;
    Row bits;
    for (size_t v = 0; v < kVectors; ++v) {
      row[v] = get_halves(tokens + step * kLanes + v * kWidth);
      bits[v] = raw_bits(row[v] & (kSymbols - 1));
    }
    const int32_t* z = numbers + step % kWidth * lane_length + step / kWidth * kWidth;
    const auto z_of = [&](size_t v) { return z + v * kWidth * lane_length; };
    const Ints some_bits = bits[0] | bits[1] | bits[2] | bits[3];
    if (any(some_bits > all(kRawAtOnce))) {
      for (size_t v = kVectors; v-- > 0;) {
        put_raw(states[v], get(z_of(v)) >> kRawAtOnce, most(bits[v] - kRawAtOnce, all(0)), out);
      }
    }
    if (any(some_bits)) {
      for (size_t v = kVectors; v-- > 0;) {
        put_raw(states[v], get(z_of(v)), least(bits[v], all(kRawAtOnce)), out);
      }
    }
    for (size_t v = kVectors; v-- > 0;) {
      put_symbols(states[v], look_up<4>(ranges.data(), row[v]), out);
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

SLUICE_INLINE Ints take_symbols(Ints& states, Ints contexts, const DecodeTables& tables,
                                const uint16_t*& in) {
  const Ints slot = states & (kCertain - 1);
  const Ints symbols = look_up<1>(tables.symbols.data(), contexts * kCertain + slot) & 0xff;
  const Ints ranges = look_up<4>(tables.ranges.data(), contexts * kSymbols + symbols);
  states = (states >> kProbabilityBits) * (ranges >> 16) + slot - (ranges & 0xffff);
  refill(states, in);
  return symbols;
}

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
  for (uint32_t step = 0; step < lane_length && in <= end; step += kWidth) {
    std::array<Square, kVectors> squares;
    for (size_t i = 0; i < kWidth; ++i) {
      Row symbols;
      for (size_t v = 0; v < kVectors; ++v) {
        symbols[v] = take_symbols(states[v], histories[v].contexts(), tables, in);
      }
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
        set(codes + (v * kWidth + i) * lane_length + step, squares[v][i]);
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
