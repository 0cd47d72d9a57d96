// The 16-bit types, to f32 or to words and back. Part of a target: see lanes.h.
#pragma once

// Two vectors at a time, of which compilers make better code than of half a vector.
using TwoU32 = uint32_t __attribute__((vector_size(2 * kVectorBytes)));

template <class Convert>
SLUICE_INLINE void read_halves(const std::byte* in, size_t count, uint32_t* out, Convert convert) {
  for (size_t i = 0; i < count; i += 2 * kLanes) {
    const TwoU32 both = __builtin_convertvector(read<U16>(in + 2 * i), TwoU32);
    const auto pair = __builtin_bit_cast(Pair<U32>, both);
    write(out + i, convert(pair.first));
    write(out + i + kLanes, convert(pair.second));
  }
}

template <class Convert>
SLUICE_INLINE void write_halves(const uint32_t* words, std::byte* out, Convert convert) {
  for (size_t i = 0; i < kTile; i += 2 * kLanes) {
    const Pair<U32> pair{convert(read<U32>(words + i)), convert(read<U32>(words + i + kLanes))};
    write(out + 2 * i, __builtin_convertvector(__builtin_bit_cast(TwoU32, pair), U16));
  }
}

template <Type kType>
struct Widening {
  SLUICE_INLINE U32 operator()(U32 halves) const {
    if (kType == Type::bf16) return halves << 16;
    const I32 sizes = as<I32>(halves & 0x7fff);
    const U32 tiny = as<U32>(__builtin_convertvector(sizes, F32) * 0x1p-24F);
    const U32 normal = (as<U32>(sizes) << 13) + kF16Rebias + (as<U32>(sizes > 0x7bff) & kF16Rebias);
    return (halves & 0x8000) << 16 | (sizes < 0x400 ? tiny : normal);
  }
};

template <Type kType>
SLUICE_INLINE U32 narrow(U32 bits) {
  if (kType == Type::bf16) return bits >> 16;
  const U32 sizes = bits & 0x7fffffff;
  const U32 tiny = as<U32>(__builtin_convertvector(as<F32>(sizes) * 0x1p24F, I32));
  const U32 normal = lesser((sizes - kF16Rebias) >> 13, U32{} + 0x7c00);
  return (bits >> 16 & 0x8000) | (as<F32>(sizes) < 0x1p-14F ? tiny : normal);
}

inline void widen_halves(Type type, const std::byte* in, size_t count, uint32_t* out) {
  if (type == Type::f16) {
    read_halves(in, count, out, Widening<Type::f16>{});
  } else {
    read_halves(in, count, out, Widening<Type::bf16>{});
  }
}

// Rotates 16 bits to the left.
template <int kBy>
struct Rotation {
  SLUICE_INLINE U32 operator()(U32 lanes) const {
    return (lanes << kBy | (lanes & 0xffff) >> (16 - kBy)) & 0xffff;
  }
};

inline void split_halves(const std::byte* in, size_t count, uint32_t* words) {
  read_halves(in, count, words, Rotation<1>{});
}

template <Type kType, bool kTapered>
struct Narrowing {
  Taper<float> taper;

  SLUICE_INLINE U32 operator()(U32 words) const {
    if (kTapered) return narrow<kType>(untaper(taper, words));
    return narrow<kType>(as<U32>(__builtin_convertvector(as<I32>(words), F32) * taper.step));
  }
};

template <Type kType>
void restore_halves(const Parameters& parameters, const uint32_t* words, std::byte* out) {
  const Taper<float> taper(parameters.exponent, parameters.digits);
  if (is_tapered(parameters.mapping)) {
    write_halves(words, out, Narrowing<kType, true>{taper});
  } else {
    write_halves(words, out, Narrowing<kType, false>{taper});
  }
}
