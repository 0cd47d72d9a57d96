#include <immintrin.h>

#include "engine/huffman/code_writer.h"
#include "engine/huffman/kernels.h"
#include "engine/pack/vector/prelude.h"

SLUICE_BEGIN_TARGET("avx2,bmi,bmi2,lzcnt,popcnt")
namespace sluice::huffman {
namespace {

constexpr size_t kLanes = 8;
constexpr size_t kBlock = 4 * kLanes;  // numbers whose symbols fill a vector

SLUICE_INLINE __m256i get(const void* from) {
  return _mm256_loadu_si256(static_cast<const __m256i*>(from));
}
SLUICE_INLINE void set(void* to, __m256i vector) {
  _mm256_storeu_si256(static_cast<__m256i*>(to), vector);
}

// Packing and unpacking stay within the halves of a vector; these two make up for that.
SLUICE_INLINE __m256i after_packing(__m256i bytes) {
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
SLUICE_INLINE __m256i before_unpacking(__m256i bytes) {
  return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 2, 4, 6, 1, 3, 5, 7));
}

// Returns the zigzag values, which are one less than the numbers.
SLUICE_INLINE __m256i make_eight(__m256i shift, uint32_t* words) {
  const __m256i residuals = _mm256_srav_epi32(get(words), shift);
  const __m256i zigzag = _mm256_add_epi32(residuals, residuals) ^ _mm256_srai_epi32(residuals, 31);
  set(words, _mm256_add_epi32(zigzag, _mm256_set1_epi32(1)));
  return zigzag;
}

Mask make_numbers(unsigned shift, uint32_t* words) {
  const __m256i by = _mm256_set1_epi32(static_cast<int>(shift));
  std::array<uint32_t, kTile / kBlock> parts;
  for (uint32_t& part : parts) {
    const __m256i bytes = _mm256_packs_epi16(
        _mm256_packs_epi32(make_eight(by, words), make_eight(by, words + kLanes)),
        _mm256_packs_epi32(make_eight(by, words + 2 * kLanes), make_eight(by, words + 3 * kLanes)));
    part = ~_mm256_movemask_epi8(_mm256_cmpeq_epi8(after_packing(bytes), __m256i{}));
    words += kBlock;
  }
  return std::bit_cast<Mask>(parts);
}

// The sign, exponent and first fraction bit as a float. Without its third bit, no number rounds up
// into those.
SLUICE_INLINE __m256i float_heads(const uint32_t* numbers) {
  const __m256i whole = get(numbers);
  const __m256 near = _mm256_cvtepi32_ps(_mm256_andnot_si256(_mm256_srli_epi32(whole, 2), whole));
  return _mm256_srli_epi32(_mm256_castps_si256(near), 22);
}

// Numbers from 2^31 convert to negative floats, and come out as 255 or more.
SLUICE_INLINE __m256i sixteen_symbols(const uint32_t* numbers) {
  const __m256i heads = _mm256_packs_epi32(float_heads(numbers), float_heads(numbers + kLanes));
  return _mm256_max_epi16(_mm256_sub_epi16(heads, _mm256_set1_epi16(254)),
                          _mm256_min_epi16(heads, _mm256_set1_epi16(1)));
}

void find_symbols(Numbers numbers, uint8_t* symbols) {
  size_t i = 0;
  const auto one_by_one = [&](size_t end) {
    for (size_t k = i; k < end; ++k) symbols[k] = static_cast<uint8_t>(symbol_of(numbers[k]));
  };
  for (; i + kBlock <= numbers.size(); i += kBlock) {
    const __m256i bytes = _mm256_packus_epi16(sixteen_symbols(&numbers[i]),
                                              sixteen_symbols(&numbers[i + 2 * kLanes]));
    set(symbols + i, after_packing(bytes));
    if (_mm256_movemask_epi8(bytes) != 0) one_by_one(i + kBlock);
  }
  one_by_one(numbers.size());
}

// Its lanes add up to the cost.
SLUICE_INLINE __m256i cost_parts(const Histogram& histogram, const EncodeTable& table) {
  __m256i parts{};
  for (size_t s = 0; s < kSymbols; s += 2 * kLanes) {
    parts = _mm256_add_epi32(parts, _mm256_madd_epi16(get(&histogram[s]), get(&table.bits[s])));
  }
  return parts;
}

[[gnu::flatten]] uint32_t cheapest_book(const Histogram& histogram, const EncodeTable* dictionary) {
  const size_t first = first_candidate(histogram);
  __m128i least = _mm_set1_epi32(-1);
  for (size_t book = first; book < first + kCandidates; book += 4) {
    const EncodeTable* four = dictionary + book;
    const __m256i halves = _mm256_hadd_epi32(
        _mm256_hadd_epi32(cost_parts(histogram, four[0]), cost_parts(histogram, four[1])),
        _mm256_hadd_epi32(cost_parts(histogram, four[2]), cost_parts(histogram, four[3])));
    const __m128i costs =
        _mm_add_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
    const __m128i books =
        _mm_add_epi32(_mm_set1_epi32(static_cast<int>(book)), _mm_setr_epi32(0, 1, 2, 3));
    least = _mm_min_epu32(least, _mm_slli_epi32(costs, 8) | books);
  }
  least = _mm_min_epu32(least, _mm_srli_epi64(least, 32));
  return _mm_cvtsi128_si32(_mm_min_epu32(least, _mm_unpackhi_epi64(least, least)));
}

// Reads a table of 32 bytes; symbols beyond it read 0.
class Lookup {
 public:
  SLUICE_INLINE explicit Lookup(__m256i symbols)
      : low_(_mm256_adds_epu8(symbols, _mm256_set1_epi8(0x70))),
        high_(_mm256_adds_epu8(symbols ^ _mm256_set1_epi8(16), _mm256_set1_epi8(0x70))) {}

  SLUICE_INLINE __m256i operator()(const ShortTable::Plane& table) const {
    return _mm256_shuffle_epi8(twice(table.data()), low_) |
           _mm256_shuffle_epi8(twice(table.data() + 16), high_);
  }

 private:
  SLUICE_INLINE static __m256i twice(const void* from) {
    return _mm256_broadcastsi128_si256(_mm_loadu_si128(static_cast<const __m128i*>(from)));
  }

  __m256i low_;
  __m256i high_;
};

// Each lane of `entries` holds a code in 16 bits, its length, and the length with the raw bits.
// Gives the bits of two numbers in each 64.
SLUICE_INLINE __m256i pairs_of(const uint32_t* numbers, __m256i entries) {
  const __m256i lengths = _mm256_srli_epi32(entries, 16) & _mm256_set1_epi32(0xff);
  const __m256i bits = _mm256_srli_epi32(entries, 24);
  const __m256i joined =
      _mm256_sllv_epi32(get(numbers), lengths) | (entries & _mm256_set1_epi32(0xffff));
  const __m256i codes = _mm256_andnot_si256(_mm256_sllv_epi32(_mm256_set1_epi32(-1), bits), joined);
  const __m256i first = _mm256_set1_epi64x(UINT32_MAX);
  return (codes & first) | _mm256_sllv_epi64(_mm256_srli_epi64(codes, 32), bits & first);
}

// Gives the bits of four numbers in each 64: the first, third, second and fourth four.
SLUICE_INLINE __m256i fours_of(const uint32_t* numbers, __m256i codes, __m256i sizes,
                               __m256i first_pair_bits) {
  const __m256i early = pairs_of(numbers, _mm256_unpacklo_epi16(codes, sizes));
  const __m256i late = pairs_of(numbers + kLanes, _mm256_unpackhi_epi16(codes, sizes));
  return _mm256_unpacklo_epi64(early, late) |
         _mm256_sllv_epi64(_mm256_unpackhi_epi64(early, late), first_pair_bits);
}

// A block's bits, in the pieces that one write takes.
struct Block {
  enum class Pieces : uint8_t { none, fours, eights };

  std::array<uint64_t, 8> fours;  // first the even ones
  std::array<uint32_t, 8> four_bits;
  std::array<uint64_t, 4> eights;
  std::array<uint32_t, 4> eight_bits;
};

// There are no pieces if a symbol is not in the table, or four numbers are too long.
SLUICE_INLINE Block::Pieces code_block(const uint32_t* numbers, const uint8_t* symbols,
                                       const ShortTable& table, Block& block) {
  const Lookup lookup(before_unpacking(get(symbols)));
  const __m256i low = lookup(table.code_low);
  const __m256i high = lookup(table.code_high);
  const __m256i lengths = lookup(table.length);
  const __m256i bits = lookup(table.bits);
  const __m256i pair_bits = _mm256_maddubs_epi16(bits, _mm256_set1_epi8(1));
  const __m256i four_bits = _mm256_madd_epi16(pair_bits, _mm256_set1_epi16(1));
  const __m256i first_bits = pair_bits & _mm256_set1_epi32(0xffff);
  const __m256i early =
      fours_of(numbers, _mm256_unpacklo_epi8(low, high), _mm256_unpacklo_epi8(lengths, bits),
               _mm256_unpacklo_epi32(first_bits, __m256i{}));
  const __m256i late =
      fours_of(numbers + 2 * kLanes, _mm256_unpackhi_epi8(low, high),
               _mm256_unpackhi_epi8(lengths, bits), _mm256_unpackhi_epi32(first_bits, __m256i{}));
  const __m256i even = _mm256_permute2x128_si256(early, late, 0x20);
  const __m256i odd = _mm256_permute2x128_si256(early, late, 0x31);
  const __m128i even_bits = _mm256_castsi256_si128(four_bits);
  const __m128i eight_bits = _mm_add_epi32(even_bits, _mm256_extracti128_si256(four_bits, 1));
  set(block.fours.data(), even);
  set(&block.fours[4], odd);
  set(block.four_bits.data(), four_bits);
  set(block.eights.data(), even | _mm256_sllv_epi64(odd, _mm256_cvtepu32_epi64(even_bits)));
  std::memcpy(block.eight_bits.data(), &eight_bits, sizeof eight_bits);
  const __m256i most = _mm256_set1_epi32(CodeWriter::kMostBits);
  if (_mm256_movemask_epi8(_mm256_cmpgt_epi32(four_bits, most) |
                           _mm256_cmpeq_epi8(bits, __m256i{})) != 0) {
    return Block::Pieces::none;
  }
  const int too_long = _mm_movemask_epi8(_mm_cmpgt_epi32(eight_bits, _mm256_castsi256_si128(most)));
  return too_long == 0 ? Block::Pieces::eights : Block::Pieces::fours;
}

[[gnu::flatten]] std::byte* write_codes(Numbers numbers, const uint8_t* symbols,
                                        const EncodeTable& table, std::byte* out,
                                        pack::Prefetch meanwhile) {
  std::array<Block, kTile / kBlock> blocks;
  std::array<Block::Pieces, kTile / kBlock> pieces{};
  for (size_t b = 0; b < numbers.size() / kBlock; ++b) {
    pieces[b] = code_block(&numbers[b * kBlock], symbols + b * kBlock, table.brief, blocks[b]);
    if (meanwhile.pace != 0) meanwhile.advance_closely(kBlock);
  }
  CodeWriter writer(table, out);
  for (size_t first = 0; first < numbers.size(); first += kBlock) {
    const Block& block = blocks[first / kBlock];
    if (pieces[first / kBlock] == Block::Pieces::eights) {
      for (size_t k = 0; k < 4; ++k) writer.write_bits(block.eights[k], block.eight_bits[k]);
    } else if (pieces[first / kBlock] == Block::Pieces::fours) {
      for (const size_t k : {0, 4, 1, 5, 2, 6, 3, 7})
        writer.write_bits(block.fours[k], block.four_bits[k]);
    } else {
      writer.write(&numbers[first], symbols + first, std::min(kBlock, numbers.size() - first));
    }
  }
  return writer.end();
}

}  // namespace
}  // namespace sluice::huffman
SLUICE_END_TARGET

const sluice::huffman::Kernels& sluice::huffman::avx2_kernels() {
  static constexpr Kernels kKernels{make_numbers, find_symbols, cheapest_book, write_codes};
  return kKernels;
}
