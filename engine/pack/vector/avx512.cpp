// GCC 12 warns of the undefined vectors in its own intrinsics.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>

#include "engine/pack/vector/prelude.h"

// Ice Lake, Zen 4 and later.
SLUICE_BEGIN_TARGET(
    "avx512f,avx512bw,avx512vl,avx512dq,avx512vbmi,avx512vbmi2,gfni,avx2,bmi,bmi2,lzcnt,popcnt")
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
SLUICE_INLINE uint64_t short_bits(I16 first, I16 second) {
  return _mm512_movepi16_mask(raw(first)) | uint64_t{_mm512_movepi16_mask(raw(second))} << 32;
}

SLUICE_INLINE I32 nearest(F32 values) { return as<I32>(_mm512_cvtps_epi32(values)); }
SLUICE_INLINE Pair<F64> to_doubles(U32 ints) {
  return {_mm512_cvtepi32_pd(_mm512_castsi512_si256(raw(ints))),
          _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(raw(ints), 1))};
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
SLUICE_INLINE U32 odd_words_in_any_order(Pair<U32> pair) { return odd_words(pair); }
SLUICE_INLINE Pair<U32> interleave(U32 even, U32 odd) {
  const U32 sources{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  return {pick({even, odd}, sources), pick({even, odd}, sources + 8)};
}

SLUICE_INLINE Pair<U8> zip_groups(U8 a, U8 b) {
  return {as<U8>(_mm512_unpacklo_epi8(raw(a), raw(b))),
          as<U8>(_mm512_unpackhi_epi8(raw(a), raw(b)))};
}

SLUICE_INLINE U32 gather_quarters(U32 lanes) {
  return permute(lanes, U32{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15});
}

SLUICE_INLINE Pair<I16> saturate_to_shorts(Quad ints) {
  return {as<I16>(_mm512_packs_epi32(raw(ints[0]), raw(ints[1]))),
          as<I16>(_mm512_packs_epi32(raw(ints[2]), raw(ints[3])))};
}
SLUICE_INLINE U8 saturate_to_bytes(Quad ints) {
  const auto [first, second] = saturate_to_shorts(ints);
  return as<U8>(_mm512_packs_epi16(raw(first), raw(second)));
}
SLUICE_INLINE U8 narrow_to_bytes(U16 first, U16 second) {
  return as<U8>(_mm512_packus_epi16(raw(first), raw(second)));
}
SLUICE_INLINE U8 put_in_order(U8 bytes) { return as<U8>(gather_quarters(as<U32>(bytes))); }
SLUICE_INLINE I32 widen_signed(const uint8_t* bytes) {
  return as<I32>(_mm512_cvtepi8_epi32(read<__m128i>(bytes)));
}

SLUICE_INLINE U8 shuffle_groups(U8 bytes, Group sources) {
  return as<U8>(_mm512_shuffle_epi8(raw(bytes), _mm512_broadcast_i32x4(as<__m128i>(sources))));
}
SLUICE_INLINE U8 look_up(Group table, U8 indices) {
  return as<U8>(_mm512_shuffle_epi8(_mm512_broadcast_i32x4(as<__m128i>(table)), raw(indices)));
}
SLUICE_INLINE U8 permute_bytes(U8 bytes, U32 sources) {
  return as<U8>(_mm512_permutexvar_epi8(raw(sources), raw(bytes)));
}
SLUICE_INLINE U8 interleave_groups(U8 bytes) {
  return permute_bytes(bytes, lane_numbers<U32>() * 0x01010101 + 0x30201000);
}

SLUICE_INLINE Quad split_bytes(Quad words) {
  // Group k of each vector becomes its bytes k; then the groups are transposed.
  const U32 sources = U32{0, 16, 32, 48, 1, 17, 33, 49, 2, 18, 34, 50, 3, 19, 35, 51};
  for (U32& lanes : words) {
    lanes = as<U32>(permute_bytes(as<U8>(lanes), sources * 0x01010101 + 0x0c080400));
  }
  const __m512i a = _mm512_shuffle_i32x4(raw(words[0]), raw(words[1]), 0x44);
  const __m512i b = _mm512_shuffle_i32x4(raw(words[2]), raw(words[3]), 0x44);
  const __m512i c = _mm512_shuffle_i32x4(raw(words[0]), raw(words[1]), 0xee);
  const __m512i d = _mm512_shuffle_i32x4(raw(words[2]), raw(words[3]), 0xee);
  return {as<U32>(_mm512_shuffle_i32x4(a, b, 0x88)), as<U32>(_mm512_shuffle_i32x4(a, b, 0xdd)),
          as<U32>(_mm512_shuffle_i32x4(c, d, 0x88)), as<U32>(_mm512_shuffle_i32x4(c, d, 0xdd))};
}
SLUICE_INLINE Quad join_bytes(Quad bytes) {
  for (U32& lanes : bytes) lanes = gather_quarters(lanes);
  const Pair<U8> even = zip_groups(as<U8>(bytes[0]), as<U8>(bytes[2]));
  const Pair<U8> odd = zip_groups(as<U8>(bytes[1]), as<U8>(bytes[3]));
  const Pair<U8> low = zip_groups(even.first, odd.first);
  const Pair<U8> high = zip_groups(even.second, odd.second);
  return {as<U32>(low.first), as<U32>(low.second), as<U32>(high.first), as<U32>(high.second)};
}

// Bit i of byte j of each 64-bit lane becomes bit j of its byte 7 - i.
SLUICE_INLINE U8 turn_bits(U8 bytes) {
  return as<U8>(_mm512_gf2p8affine_epi64_epi8(raw(U64{} + 0x8040201008040201), raw(bytes), 0));
}

// These three stand in for plain_planes.h.
SLUICE_INLINE Block to_planes(Block block) {
  const Group reversed{7, 6, 5, 4, 3, 2, 1, 0, 15, 14, 13, 12, 11, 10, 9, 8};
  const Group zipped{0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  for (U8& bytes : block)
    bytes = shuffle_groups(turn_bits(shuffle_groups(bytes, reversed)), zipped);
  return block;
}

SLUICE_INLINE Block from_planes(Block block) {
  const Group unzipped{14, 12, 10, 8, 6, 4, 2, 0, 15, 13, 11, 9, 7, 5, 3, 1};
  for (U8& planes : block) planes = turn_bits(shuffle_groups(planes, unzipped));
  return block;
}

struct PlaneLayout {
  // For each vector of a slice, a bit for each plane that is written.
  alignas(kVectorBytes) std::array<uint32_t, kGroups / kVectorGroups> masks;

  // NOLINTNEXTLINE(*-member-init)
  SLUICE_INLINE explicit PlaneLayout(const GroupBytes& widths) {
    write(&masks, look_up(Group{0, 1, 3, 7, 15, 31, 63, 127, 255}, read<U8>(widths.data())));
    // Loads are cheaper than the extractions that compilers make of them.
    asm("" : "+m"(masks));
  }

  SLUICE_INLINE void put(size_t group, const Block block, std::byte*& out) const {
    for (size_t k = 0; k < block.size(); ++k) {
      const uint32_t mask = masks[group / kVectorGroups + k];
      write(out, _mm512_mask_compress_epi16(raw(block[k]), mask, raw(block[k])));
      out += size_t{2} * __builtin_popcount(mask);
    }
  }

  SLUICE_INLINE Block take(size_t group, const std::byte*& in) const {
    Block block;
    for (size_t k = 0; k < block.size(); ++k) {
      const uint32_t mask = masks[group / kVectorGroups + k];
      block[k] = as<U8>(_mm512_maskz_expand_epi16(mask, read<__m512i>(in)));
      in += size_t{2} * __builtin_popcount(mask);
    }
    return block;
  }
};

struct ByteSum {
  U32 sums;
  U32 fours;
  U32 eights;

  SLUICE_INLINE explicit ByteSum(uint32_t seed) : sums(U32{} + seed), fours(), eights() {}

  SLUICE_INLINE U32 next(const uint8_t* bytes) {
    const U32 windows = lane_numbers<U32>() * 0x01010101;
    const auto near = as<U8>(_mm512_castsi256_si512(read<__m256i>(bytes - 3)));
    const __m512i twos =
        _mm512_maddubs_epi16(raw(U8{} + 1), raw(permute_bytes(near, windows + 0x03020100)));
    const Pair<U32> last{fours, eights};
    fours = as<U32>(_mm512_madd_epi16(twos, raw(U16{} + 1)));
    eights = fours + as<U32>(_mm512_alignr_epi32(raw(fours), raw(last.first), 12));
    return sums += eights + as<U32>(_mm512_alignr_epi32(raw(eights), raw(last.second), 8));
  }
};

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
