#include <immintrin.h>

#include "engine/pack/vector/prelude.h"

SLUICE_BEGIN_TARGET("avx2,bmi,bmi2,lzcnt,popcnt")
namespace sluice::pack {
namespace {

constexpr size_t kVectorBytes = 32;
#include "engine/pack/vector/lanes.h"

template <class Vector>
SLUICE_INLINE __m256i raw(Vector vector) {
  return as<__m256i>(vector);
}

// The top bit of each byte, of each 32-bit lane, and of each 16-bit lane of two vectors.
SLUICE_INLINE uint64_t top_bits(U8 bytes) {
  return static_cast<uint32_t>(_mm256_movemask_epi8(raw(bytes)));
}
SLUICE_INLINE uint32_t lane_bits(I32 lanes) { return _mm256_movemask_ps(as<__m256>(lanes)); }
SLUICE_INLINE uint64_t short_bits(I16 first, I16 second) {
  return top_bits(
      as<U8>(_mm256_permute4x64_epi64(_mm256_packs_epi16(raw(first), raw(second)), 0xd8)));
}

SLUICE_INLINE I32 nearest(F32 values) { return as<I32>(_mm256_cvtps_epi32(values)); }
SLUICE_INLINE Pair<F64> to_doubles(U32 ints) {
  return {_mm256_cvtepi32_pd(_mm256_castsi256_si128(raw(ints))),
          _mm256_cvtepi32_pd(_mm256_extracti128_si256(raw(ints), 1))};
}

// These give `kept` where `value` is NaN.
SLUICE_INLINE F32 lesser_real(F32 value, F32 kept) { return _mm256_min_ps(value, kept); }
SLUICE_INLINE F64 lesser_real(F64 value, F64 kept) { return _mm256_min_pd(value, kept); }
SLUICE_INLINE F32 greater_real(F32 value, F32 kept) { return _mm256_max_ps(value, kept); }
SLUICE_INLINE F64 greater_real(F64 value, F64 kept) { return _mm256_max_pd(value, kept); }

SLUICE_INLINE U32 shift_left(U32 lanes, U32 by) {
  return as<U32>(_mm256_sllv_epi32(raw(lanes), raw(by)));
}
SLUICE_INLINE U32 shift_right(U32 lanes, U32 by) {
  return as<U32>(_mm256_srlv_epi32(raw(lanes), raw(by)));
}

// Ignores the high bits of `sources`.
SLUICE_INLINE U32 permute(U32 lanes, U32 sources) {
  return as<U32>(_mm256_permutevar8x32_epi32(raw(lanes), raw(sources)));
}

// The low and the high halves of 64-bit lanes, in order; and the way back.
SLUICE_INLINE U32 even_words(Pair<U32> pair) {
  const __m256 mixed = _mm256_shuffle_ps(as<__m256>(pair.first), as<__m256>(pair.second), 0x88);
  return as<U32>(_mm256_permute4x64_epi64(raw(mixed), 0xd8));
}
SLUICE_INLINE U32 odd_words_in_any_order(Pair<U32> pair) {
  return as<U32>(_mm256_shuffle_ps(as<__m256>(pair.first), as<__m256>(pair.second), 0xdd));
}
SLUICE_INLINE U32 odd_words(Pair<U32> pair) {
  return as<U32>(_mm256_permute4x64_epi64(raw(odd_words_in_any_order(pair)), 0xd8));
}
SLUICE_INLINE Pair<U32> interleave(U32 even, U32 odd) {
  const __m256i low = _mm256_unpacklo_epi32(raw(even), raw(odd));
  const __m256i high = _mm256_unpackhi_epi32(raw(even), raw(odd));
  return {as<U32>(_mm256_permute2x128_si256(low, high, 0x20)),
          as<U32>(_mm256_permute2x128_si256(low, high, 0x31))};
}

// Interleaves two vectors within each group.
SLUICE_INLINE Pair<U8> zip_groups(U8 a, U8 b) {
  return {as<U8>(_mm256_unpacklo_epi8(raw(a), raw(b))),
          as<U8>(_mm256_unpackhi_epi8(raw(a), raw(b)))};
}
SLUICE_INLINE Pair<U16> zip_groups(U16 a, U16 b) {
  return {as<U16>(_mm256_unpacklo_epi16(raw(a), raw(b))),
          as<U16>(_mm256_unpackhi_epi16(raw(a), raw(b)))};
}
SLUICE_INLINE Pair<U32> zip_groups(U32 a, U32 b) {
  return {as<U32>(_mm256_unpacklo_epi32(raw(a), raw(b))),
          as<U32>(_mm256_unpackhi_epi32(raw(a), raw(b)))};
}

// Signed lanes, and unsigned ones below 256, made narrower. put_in_order() mends the order of
// bytes.
SLUICE_INLINE Pair<I16> saturate_to_shorts(Quad ints) {
  return {as<I16>(_mm256_packs_epi32(raw(ints[0]), raw(ints[1]))),
          as<I16>(_mm256_packs_epi32(raw(ints[2]), raw(ints[3])))};
}
SLUICE_INLINE U8 saturate_to_bytes(Quad ints) {
  const auto [first, second] = saturate_to_shorts(ints);
  return as<U8>(_mm256_packs_epi16(raw(first), raw(second)));
}
SLUICE_INLINE U8 narrow_to_bytes(U16 first, U16 second) {
  return as<U8>(_mm256_packus_epi16(raw(first), raw(second)));
}
SLUICE_INLINE U8 put_in_order(U8 bytes) {
  return as<U8>(permute(as<U32>(bytes), U32{0, 4, 1, 5, 2, 6, 3, 7}));
}

// kLanes bytes as lanes.
SLUICE_INLINE I32 widen_signed(const uint8_t* bytes) {
  return as<I32>(_mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(bytes))));
}

// Reorders the bytes of each group alike.
SLUICE_INLINE U8 shuffle_groups(U8 bytes, Group sources) {
  return as<U8>(_mm256_shuffle_epi8(raw(bytes), _mm256_broadcastsi128_si256(as<__m128i>(sources))));
}
SLUICE_INLINE U8 look_up(Group table, U8 indices) {
  return as<U8>(_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(as<__m128i>(table)), raw(indices)));
}
// The first byte of every group, then the second of every group, and so on.
SLUICE_INLINE U8 interleave_groups(U8 bytes) {
  return shuffle_groups(as<U8>(_mm256_permute4x64_epi64(raw(bytes), 0xd8)),
                        Group{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15});
}
SLUICE_INLINE Groups split_groups(U8 bytes) {
  return {as<Group>(_mm256_castsi256_si128(raw(bytes))),
          as<Group>(_mm256_extracti128_si256(raw(bytes), 1))};
}
SLUICE_INLINE U8 join_groups(const Groups& groups) {
  return as<U8>(_mm256_set_m128i(as<__m128i>(groups[1]), as<__m128i>(groups[0])));
}

// The first groups of two vectors, and their second ones.
SLUICE_INLINE Pair<U32> pair_groups(U32 a, U32 b) {
  return {as<U32>(_mm256_inserti128_si256(raw(a), _mm256_castsi256_si128(raw(b)), 1)),
          as<U32>(_mm256_permute2x128_si256(raw(a), raw(b), 0x31))};
}

// Vector k of the result is byte k of all the words; and the way back.
SLUICE_INLINE Quad split_bytes(Quad words) {
  const auto [a, b] = pair_groups(words[0], words[2]);
  const auto [c, d] = pair_groups(words[1], words[3]);
  words = {a, b, c, d};
  const Group by_slice{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
  for (U32& lanes : words) lanes = as<U32>(shuffle_groups(as<U8>(lanes), by_slice));
  const Pair<U32> even = zip_groups(words[0], words[2]);
  const Pair<U32> odd = zip_groups(words[1], words[3]);
  const Pair<U32> low = zip_groups(even.first, odd.first);
  const Pair<U32> high = zip_groups(even.second, odd.second);
  return {low.first, low.second, high.first, high.second};
}
SLUICE_INLINE Quad join_bytes(Quad bytes) {
  const Pair<U8> even = zip_groups(as<U8>(bytes[0]), as<U8>(bytes[2]));
  const Pair<U8> odd = zip_groups(as<U8>(bytes[1]), as<U8>(bytes[3]));
  const Pair<U8> low = zip_groups(even.first, odd.first);
  const Pair<U8> high = zip_groups(even.second, odd.second);
  const auto [a, c] = pair_groups(as<U32>(low.first), as<U32>(low.second));
  const auto [b, d] = pair_groups(as<U32>(high.first), as<U32>(high.second));
  return {a, b, c, d};
}

// The sum of a seed and all signed bytes so far, kLanes at a time. A lane grows by the kLanes bytes
// that end at it. Zeros must precede the first byte, and a vector after the last be readable.
struct ByteSum {
  U32 sums;
  U32 fours;  // for each lane of the last vector, the four bytes that end at it

  SLUICE_INLINE explicit ByteSum(uint32_t seed) : sums(U32{} + seed), fours() {}

  SLUICE_INLINE U32 next(const uint8_t* bytes) {
    const __m256i near = _mm256_broadcastsi128_si256(read<__m128i>(bytes - 3));
    const U32 windows = U32{0, 1, 2, 3, 4, 5, 6, 7} * 0x01010101 + 0x03020100;
    const __m256i twos =
        _mm256_maddubs_epi16(raw(U8{} + 1), _mm256_shuffle_epi8(near, raw(windows)));
    const U32 last = fours;
    fours = as<U32>(_mm256_madd_epi16(twos, raw(U16{} + 1)));
    return sums += fours + as<U32>(_mm256_permute2x128_si256(raw(last), raw(fours), 0x21));
  }
};

// The sum of a seed and all lanes so far.
struct RunningSum {
  U32 carry;   // for each half: the sum up to the end of the same half of the last vector
  U32 totals;  // of the last vector's halves

  SLUICE_INLINE explicit RunningSum(uint32_t seed) : carry(U32{} + seed), totals() {}

  SLUICE_INLINE U32 next(U32 sums) {
    sums += as<U32>(as<U64>(sums) << 32);
    sums += as<U32>(shuffle_groups(as<U8>(sums), Group{128, 128, 128, 128, 128, 128, 128, 128,  //
                                                       4, 5, 6, 7, 4, 5, 6, 7}));
    const __m256i halves = _mm256_shuffle_epi32(raw(sums), 0xff);
    const U32 before = carry + as<U32>(_mm256_permute2x128_si256(raw(totals), halves, 0x21));
    totals = as<U32>(halves);
    carry = before + totals;
    return sums + before;
  }
};

#include "engine/pack/vector/plain_planes.h"
// The kernels come last.
#include "engine/pack/vector/kernels.h"

}  // namespace
}  // namespace sluice::pack
SLUICE_END_TARGET

const sluice::pack::Kernels& sluice::pack::avx2_kernels() { return kKernels; }
