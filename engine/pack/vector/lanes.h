// Vector types and the operations that need no intrinsics.
//
// A target's source file includes prelude.h, turns its instruction set on, and then, inside an
// unnamed namespace, defines kVectorBytes, includes this file, defines its primitives (avx2.cpp
// says what each does) and includes kernels.h. So no code for one instruction set is ever shared
// with the rest of the program.
#pragma once

using U8 = uint8_t __attribute__((vector_size(kVectorBytes)));
using I8 = int8_t __attribute__((vector_size(kVectorBytes)));
using U16 = uint16_t __attribute__((vector_size(kVectorBytes)));
using I16 = int16_t __attribute__((vector_size(kVectorBytes)));
using U32 = uint32_t __attribute__((vector_size(kVectorBytes)));
using I32 = int32_t __attribute__((vector_size(kVectorBytes)));
using U64 = uint64_t __attribute__((vector_size(kVectorBytes)));
using I64 = int64_t __attribute__((vector_size(kVectorBytes)));
using F32 = float __attribute__((vector_size(kVectorBytes)));
using F64 = double __attribute__((vector_size(kVectorBytes)));
using Group = uint8_t __attribute__((vector_size(kGroup)));

inline constexpr size_t kLanes = kVectorBytes / sizeof(uint32_t);
inline constexpr size_t kVectorGroups = kVectorBytes / kGroup;

using Groups = std::array<Group, kVectorGroups>;
using GroupBytes = std::array<uint8_t, kGroups>;  // one for each group of a tile
using Quad = std::array<U32, 4>;                  // the words of one vector of a slice

// A slice is transposed in blocks. Each step is taken for a whole block before the next, because
// a CPU does not look far enough ahead to overlap such long chains by itself.
inline constexpr size_t kBlockVectors = kVectorBytes == 64 ? 4 : 8;
inline constexpr size_t kBlock = kBlockVectors * kVectorBytes;
using Block = std::array<U8, kBlockVectors>;

template <class Real>
using RealsOf = std::conditional_t<sizeof(Real) == 4, F32, F64>;
template <class Real>
using BitVectorOf = std::conditional_t<sizeof(Real) == 4, U32, U64>;

template <class Vector>
struct Pair {
  Vector first;
  Vector second;
};

template <class To, class From>
SLUICE_INLINE To as(From from) {
  return __builtin_bit_cast(To, from);
}

template <class Vector>
SLUICE_INLINE Vector read(const void* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
SLUICE_INLINE void write(void* to, Vector vector) {
  std::memcpy(to, &vector, sizeof vector);
}

SLUICE_INLINE Block read_block(const uint8_t* from) {
  Block block;
  for (size_t k = 0; k < block.size(); ++k) block[k] = read<U8>(from + k * kVectorBytes);
  return block;
}

SLUICE_INLINE void write_block(uint8_t* to, Block block) {
  for (size_t k = 0; k < block.size(); ++k) write(to + k * kVectorBytes, block[k]);
}

template <class Vector>
SLUICE_INLINE Vector lesser(Vector a, Vector b) {
  return a < b ? a : b;
}

template <class Vector>
SLUICE_INLINE Vector greater(Vector a, Vector b) {
  return a > b ? a : b;
}

SLUICE_INLINE uint32_t or_of_lanes(U32 vector) {
  uint64_t all = 0;
  for (size_t i = 0; i < kLanes / 2; ++i) all |= as<U64>(vector)[i];
  return static_cast<uint32_t>(all | all >> 32);
}

// The last lane of `before`, and then all but the last of `lanes`.
template <size_t... kLane>
SLUICE_INLINE U32 one_lane_back(U32 before, U32 lanes, std::index_sequence<kLane...> /*all*/) {
  return __builtin_shufflevector(before, lanes, (kLanes - 1 + kLane)...);
}

template <class Vector>
SLUICE_INLINE Vector lane_numbers() {
  Vector numbers{};
  for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; ++i) numbers[i] = i;
  return numbers;
}
