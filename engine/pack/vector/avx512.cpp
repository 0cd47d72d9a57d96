// GCC 12 warns of the undefined vectors in its own intrinsics.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include "engine/pack/vector/prelude.h"

SLUICE_BEGIN_TARGET("avx512f,avx512bw,avx512vl,avx512dq,avx2,bmi,bmi2,lzcnt,popcnt")
namespace sluice::pack {
namespace {

constexpr size_t kVectorBytes = 64;
#include "engine/pack/vector/lanes.h"

template <class Vector>
SLUICE_INLINE __m512i raw(Vector vector) {
  return as<__m512i>(vector);
}

SLUICE_INLINE uint64_t top_bits(U8 bytes) { return _mm512_movepi8_mask(raw(bytes)); }
SLUICE_INLINE uint32_t lane_bits(I32 lanes) { return _mm512_movepi32_mask(raw(lanes)); }

SLUICE_INLINE I32 nearest(F32 values) { return as<I32>(_mm512_cvtps_epi32(values)); }
SLUICE_INLINE F64 to_doubles(const uint32_t* ints) {
  return _mm512_cvtepi32_pd(read<__m256i>(ints));
}

SLUICE_INLINE F32 lesser_real(F32 value, F32 kept) { return _mm512_min_ps(value, kept); }
SLUICE_INLINE F64 lesser_real(F64 value, F64 kept) { return _mm512_min_pd(value, kept); }
SLUICE_INLINE F32 greater_real(F32 value, F32 kept) { return _mm512_max_ps(value, kept); }
SLUICE_INLINE F64 greater_real(F64 value, F64 kept) { return _mm512_max_pd(value, kept); }

SLUICE_INLINE U32 shift_left(U32 lanes, U32 by) {
  return as<U32>(_mm512_sllv_epi32(raw(lanes), raw(by)));
}
SLUICE_INLINE U32 shift_right(U32 lanes, U32 by) {
  return as<U32>(_mm512_srlv_epi32(raw(lanes), raw(by)));
}

SLUICE_INLINE U32 permute(U32 lanes, U32 sources) {
  return as<U32>(_mm512_permutexvar_epi32(raw(sources), raw(lanes)));
}

SLUICE_INLINE U32 pick(Pair<U32> pair, U32 sources) {
  return as<U32>(_mm512_permutex2var_epi32(raw(pair.first), raw(sources), raw(pair.second)));
}
SLUICE_INLINE U32 even_words(Pair<U32> pair) {
  return pick(pair, U32{0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30});
}
SLUICE_INLINE U32 odd_words(Pair<U32> pair) {
  return pick(pair, U32{1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31});
}
SLUICE_INLINE Pair<U32> interleave(U32 even, U32 odd) {
  const U32 sources{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  return {pick({even, odd}, sources), pick({even, odd}, sources + 8)};
}

SLUICE_INLINE Pair<U8> zip_groups(U8 a, U8 b) {
  return {as<U8>(_mm512_unpacklo_epi8(raw(a), raw(b))),
          as<U8>(_mm512_unpackhi_epi8(raw(a), raw(b)))};
}
SLUICE_INLINE Pair<U32> zip_groups(U32 a, U32 b) {
  return {as<U32>(_mm512_unpacklo_epi32(raw(a), raw(b))),
          as<U32>(_mm512_unpackhi_epi32(raw(a), raw(b)))};
}

SLUICE_INLINE U32 gather_quarters(U32 lanes) {
  return permute(lanes, U32{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
}
SLUICE_INLINE U32 deal_quarters(U32 lanes) { return gather_quarters(lanes); }

SLUICE_INLINE I8 saturate_to_bytes(I32 a, I32 b, I32 c, I32 d) {
  return as<I8>(gather_quarters(as<U32>(
      _mm512_packs_epi16(_mm512_packs_epi32(raw(a), raw(b)), _mm512_packs_epi32(raw(c), raw(d))))));
}
SLUICE_INLINE I32 widen_signed(const uint8_t* bytes) {
  return as<I32>(_mm512_cvtepi8_epi32(read<__m128i>(bytes)));
}

SLUICE_INLINE U8 shuffle_groups(U8 bytes, Group sources) {
  return as<U8>(_mm512_shuffle_epi8(raw(bytes), _mm512_broadcast_i32x4(as<__m128i>(sources))));
}
SLUICE_INLINE Groups split_groups(U8 bytes) {
  return {as<Group>(_mm512_castsi512_si128(raw(bytes))),
          as<Group>(_mm512_extracti32x4_epi32(raw(bytes), 1)),
          as<Group>(_mm512_extracti32x4_epi32(raw(bytes), 2)),
          as<Group>(_mm512_extracti32x4_epi32(raw(bytes), 3))};
}
SLUICE_INLINE U8 join_groups(const Groups& groups) {
  const __m256i low = _mm256_set_m128i(as<__m128i>(groups[1]), as<__m128i>(groups[0]));
  const __m256i high = _mm256_set_m128i(as<__m128i>(groups[3]), as<__m128i>(groups[2]));
  return as<U8>(_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1));
}

SLUICE_INLINE GroupSizes plane_bytes_of(U16 planes) {
  const uint32_t used = _mm512_test_epi16_mask(raw(planes), raw(planes));
  GroupSizes sizes{};
  for (size_t k = 0; k < kVectorGroups; ++k) sizes[k] = 64 - 2 * _lzcnt_u32(used >> (8 * k) & 255);
  return sizes;
}

struct RunningSum {
  U32 carry;

  SLUICE_INLINE explicit RunningSum(uint32_t seed) : carry(U32{} + seed) {}

  SLUICE_INLINE U32 next(U32 sums) {
    sums += as<U32>(as<U64>(sums) << 32);
    sums += as<U32>(_mm512_maskz_shuffle_epi32(0xcccc, raw(sums), _MM_PERM_BBBB));
    const U32 fourth{0, 0, 0, 0, 3, 3, 3, 3, 0, 0, 0, 0, 11, 11, 11, 11};
    sums += as<U32>(_mm512_maskz_permutexvar_epi32(0xf0f0, raw(fourth), raw(sums)));
    sums += as<U32>(_mm512_maskz_permutexvar_epi32(0xff00, raw(U32{} + 7), raw(sums)));
    const U32 result = sums + carry;
    carry += permute(sums, U32{} + 15);
    return result;
  }
};

#include "engine/pack/vector/kernels.h"

}  // namespace
}  // namespace sluice::pack
SLUICE_END_TARGET

const sluice::pack::Kernels& sluice::pack::avx512_kernels() { return kKernels; }
