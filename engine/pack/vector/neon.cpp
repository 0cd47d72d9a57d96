#ifdef __aarch64__
#include <arm_neon.h>

#include "engine/pack/vector/prelude.h"

namespace sluice::pack {
namespace {

constexpr size_t kVectorBytes = 16;
#include "engine/pack/vector/lanes.h"

SLUICE_INLINE uint64_t top_bits(U8 bytes) {
  const U8 weights{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const auto bits = as<uint8x16_t>(as<U8>(as<I8>(bytes) < 0) & weights);
  return vaddv_u8(vget_low_u8(bits)) | uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
}
SLUICE_INLINE uint32_t lane_bits(I32 lanes) {
  return vaddvq_u32(as<U32>(lanes < 0) & U32{1, 2, 4, 8});
}
SLUICE_INLINE uint64_t short_bits(I16 first, I16 second) {
  return top_bits(vuzp2q_u8(as<U8>(first), as<U8>(second)));
}

SLUICE_INLINE I32 nearest(F32 values) { return vcvtnq_s32_f32(values); }
SLUICE_INLINE Pair<F64> to_doubles(U32 ints) {
  return {vcvtq_f64_s64(vmovl_s32(vget_low_s32(as<I32>(ints)))),
          vcvtq_f64_s64(vmovl_high_s32(as<I32>(ints)))};
}

// A compare and a select, since fminnm does not pass over a signalling NaN.
template <class Reals>
SLUICE_INLINE Reals lesser_real(Reals value, Reals kept) {
  return lesser(value, kept);
}
template <class Reals>
SLUICE_INLINE Reals greater_real(Reals value, Reals kept) {
  return greater(value, kept);
}

SLUICE_INLINE U32 shift_left(U32 lanes, U32 by) { return lanes << by; }
SLUICE_INLINE U32 shift_right(U32 lanes, U32 by) { return lanes >> by; }

SLUICE_INLINE U32 permute(U32 lanes, U32 sources) {
  return as<U32>(vqtbl1q_u8(as<U8>(lanes), as<U8>(sources % kLanes * 0x04040404 + 0x03020100)));
}

SLUICE_INLINE U32 even_words(Pair<U32> pair) { return vuzp1q_u32(pair.first, pair.second); }
SLUICE_INLINE U32 odd_words(Pair<U32> pair) { return vuzp2q_u32(pair.first, pair.second); }
SLUICE_INLINE U32 odd_words_in_any_order(Pair<U32> pair) { return odd_words(pair); }
SLUICE_INLINE Pair<U32> interleave(U32 even, U32 odd) {
  return {vzip1q_u32(even, odd), vzip2q_u32(even, odd)};
}

SLUICE_INLINE Pair<I16> saturate_to_shorts(Quad ints) {
  return {vqmovn_high_s32(vqmovn_s32(as<I32>(ints[0])), as<I32>(ints[1])),
          vqmovn_high_s32(vqmovn_s32(as<I32>(ints[2])), as<I32>(ints[3]))};
}
SLUICE_INLINE U8 saturate_to_bytes(Quad ints) {
  const auto [first, second] = saturate_to_shorts(ints);
  return as<U8>(vqmovn_high_s16(vqmovn_s16(first), second));
}
SLUICE_INLINE U8 narrow_to_bytes(U16 first, U16 second) {
  return vuzp1q_u8(as<U8>(first), as<U8>(second));
}
SLUICE_INLINE U8 put_in_order(U8 bytes) { return bytes; }
SLUICE_INLINE I32 widen_signed(const uint8_t* bytes) {
  const U8 sources{0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3};
  return as<I32>(vqtbl1q_u8(as<U8>(U32{} + read<uint32_t>(bytes)), sources)) >> 24;
}

SLUICE_INLINE Pair<U8> zip_groups(U8 a, U8 b) { return {vzip1q_u8(a, b), vzip2q_u8(a, b)}; }
SLUICE_INLINE Pair<U16> zip_groups(U16 a, U16 b) { return {vzip1q_u16(a, b), vzip2q_u16(a, b)}; }
SLUICE_INLINE Pair<U8> unzip(U8 a, U8 b) { return {vuzp1q_u8(a, b), vuzp2q_u8(a, b)}; }

SLUICE_INLINE U8 shuffle_groups(U8 bytes, Group sources) { return vqtbl1q_u8(bytes, sources); }
SLUICE_INLINE U8 look_up(Group table, U8 indices) { return vqtbl1q_u8(table, indices); }
SLUICE_INLINE U8 interleave_groups(U8 bytes) { return bytes; }
SLUICE_INLINE Groups split_groups(U8 bytes) { return {bytes}; }
SLUICE_INLINE U8 join_groups(const Groups& groups) { return groups[0]; }

SLUICE_INLINE Quad split_bytes(Quad words) {
  const Pair<U8> low = unzip(as<U8>(words[0]), as<U8>(words[1]));
  const Pair<U8> high = unzip(as<U8>(words[2]), as<U8>(words[3]));
  const Pair<U8> even = unzip(low.first, high.first);
  const Pair<U8> odd = unzip(low.second, high.second);
  return {as<U32>(even.first), as<U32>(odd.first), as<U32>(even.second), as<U32>(odd.second)};
}
SLUICE_INLINE Quad join_bytes(Quad bytes) {
  const Pair<U8> even = zip_groups(as<U8>(bytes[0]), as<U8>(bytes[2]));
  const Pair<U8> odd = zip_groups(as<U8>(bytes[1]), as<U8>(bytes[3]));
  const Pair<U8> low = zip_groups(even.first, odd.first);
  const Pair<U8> high = zip_groups(even.second, odd.second);
  return {as<U32>(low.first), as<U32>(low.second), as<U32>(high.first), as<U32>(high.second)};
}

struct ByteSum {
  I32 sums;

  SLUICE_INLINE explicit ByteSum(uint32_t seed) : sums(as<I32>(U32{} + seed)) {}

  SLUICE_INLINE U32 next(const uint8_t* bytes) {
    const Group windows{0, 1, 2, 3, 1, 2, 3, 4, 2, 3, 4, 5, 3, 4, 5, 6};
    sums = vpadalq_s16(sums, vpaddlq_s8(as<I8>(shuffle_groups(read<U8>(bytes - 3), windows))));
    return as<U32>(sums);
  }
};

struct RunningSum {
  U32 carry;

  SLUICE_INLINE explicit RunningSum(uint32_t seed) : carry(U32{} + seed) {}

  SLUICE_INLINE U32 next(U32 sums) {
    sums += as<U32>(vextq_u32(U32{}, sums, 3));
    sums += as<U32>(vextq_u32(U32{}, sums, 2));
    const U32 result = sums + carry;
    carry += sums[3];
    return result;
  }
};

#include "engine/pack/vector/plain_planes.h"
// The kernels come last.
#include "engine/pack/vector/kernels.h"

}  // namespace

const Kernels& neon_kernels() { return kKernels; }

}  // namespace sluice::pack
#endif
