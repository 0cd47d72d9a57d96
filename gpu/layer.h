// The thin layer under the kernels: threads in warps of 32, in blocks that share memory. nvcc maps
// it to CUDA; for any other compiler, the tests supply the functions in `emulation`.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define SLUICE_GPU __device__ __forceinline__
#define SLUICE_GPU_CALL inline __device__ __noinline__
#define SLUICE_GPU_TABLE __device__ const
#define SLUICE_UNROLL _Pragma("unroll")
#define SLUICE_ROLLED _Pragma("unroll 1")
#else
#define SLUICE_GPU inline
#define SLUICE_GPU_CALL inline
#define SLUICE_GPU_TABLE inline constexpr
#define SLUICE_UNROLL
#define SLUICE_ROLLED
#endif

namespace sluice::gpu {

using u8 = uint8_t;
using u16 = uint16_t;
using u32 = uint32_t;
using u64 = uint64_t;

inline constexpr u32 kLanes = 32;
inline constexpr u32 kAllLanes = ~0U;

#ifdef __CUDACC__

SLUICE_GPU u32 thread() { return threadIdx.x; }
SLUICE_GPU u32 threads() { return blockDim.x; }
SLUICE_GPU u32 block() { return blockIdx.x; }
SLUICE_GPU u32 blocks() { return gridDim.x; }
SLUICE_GPU void* shared_memory() {
  extern __shared__ uint4 memory[];
  return memory;
}

SLUICE_GPU void sync_warp() { __syncwarp(); }
SLUICE_GPU void sync_block() { __syncthreads(); }
SLUICE_GPU bool any_in_block(bool value) { return __syncthreads_or(value) != 0; }
SLUICE_GPU u32 shuffle(u32 value, u32 from) { return __shfl_sync(kAllLanes, value, from); }
// Tells the compiler that all lanes hold the same, which frees a register in each.
SLUICE_GPU u32 uniform(u32 value) { return __shfl_sync(kAllLanes, value, 0); }
SLUICE_GPU u32 ballot(bool value) { return __ballot_sync(kAllLanes, value); }
// Keep these out of short branches. There ptxas 13.0 turns the branch into a guard, and may name
// the wrong predicate in it. tests/gpu/machine_code.py looks for such guards.
SLUICE_GPU u32 warp_or(u32 value) { return __reduce_or_sync(kAllLanes, value); }
SLUICE_GPU u32 warp_xor(u32 value) { return __reduce_xor_sync(kAllLanes, value); }
SLUICE_GPU u32 warp_min(u32 value) { return __reduce_min_sync(kAllLanes, value); }
SLUICE_GPU u32 warp_sum(u32 value) { return __reduce_add_sync(kAllLanes, value); }

// Counts 0, 1, ... `last`, and then starts again.
SLUICE_GPU u32 count_up(u32* counter, u32 last) { return atomicInc(counter, last); }
SLUICE_GPU void flip_at_once(u32* word, u32 bits) { atomicXor(word, bits); }
SLUICE_GPU void raise_at_once(u64* largest, u64 value) {
  atomicMax(reinterpret_cast<unsigned long long*>(largest), value);
}
SLUICE_GPU void add_at_once(u32* sum, u32 value) { atomicAdd(sum, value); }
SLUICE_GPU void pause() { __nanosleep(40); }
SLUICE_GPU void prefetch(const void* at) { asm volatile("prefetch.global.L2 [%0];" : : "l"(at)); }

SLUICE_GPU void prefetch_near(const void* at) {
  asm volatile("prefetch.global.L1 [%0];" : : "l"(at));
}

SLUICE_GPU u32 count_ones(u32 value) { return __popc(value); }
SLUICE_GPU u32 bit_width(u32 value) { return 32 - __clz(value); }
SLUICE_GPU u32 low_zeros(u32 value) { return __clz(__brev(value)); }
// All ones if the value is odd, else 0.
SLUICE_GPU u32 low_bit_spread(u32 value) {
  asm("bfe.s32 %0, %0, 0, 1;" : "+r"(value));
  return value;
}
SLUICE_GPU int32_t nearest_int(float value) { return __float2int_rn(value); }
// Nibble k of `order` names byte k of the result, among the eight of `low` and `high`.
SLUICE_GPU u32 pick_bytes(u32 low, u32 high, u32 order) { return __byte_perm(low, high, order); }

#else

namespace emulation {
struct Position {
  u32 thread, threads, block, blocks;
  void* shared;
};
extern Position position;
// Waits for the warp, and gives what each of its lanes brought.
const u32* exchange(u32 value);
bool meet_block(bool value);
[[noreturn]] void deadlock();

template <class Combine>
u32 fold(u32 value, Combine combine) {
  const u32* all = exchange(value);
  u32 result = all[0];
  for (u32 i = 1; i < kLanes; ++i) result = combine(result, all[i]);
  return result;
}
}  // namespace emulation

inline u32 thread() { return emulation::position.thread; }
inline u32 threads() { return emulation::position.threads; }
inline u32 block() { return emulation::position.block; }
inline u32 blocks() { return emulation::position.blocks; }
inline void* shared_memory() { return emulation::position.shared; }

inline void sync_warp() { emulation::exchange(0); }
inline void sync_block() { emulation::meet_block(false); }
inline bool any_in_block(bool value) { return emulation::meet_block(value); }
inline u32 shuffle(u32 value, u32 from) { return emulation::exchange(value)[from % kLanes]; }
inline u32 uniform(u32 value) { return value; }
inline u32 warp_or(u32 value) {
  return emulation::fold(value, [](u32 a, u32 b) { return a | b; });
}
inline u32 warp_xor(u32 value) {
  return emulation::fold(value, [](u32 a, u32 b) { return a ^ b; });
}
inline u32 warp_sum(u32 value) {
  return emulation::fold(value, [](u32 a, u32 b) { return a + b; });
}
inline u32 warp_min(u32 value) {
  return emulation::fold(value, [](u32 a, u32 b) { return a < b ? a : b; });
}
inline u32 ballot(bool value) { return warp_or(u32{value} << thread() % kLanes); }

inline u32 count_up(u32* counter, u32 last) {
  const u32 count = *counter;
  *counter = count >= last ? 0 : count + 1;
  return count;
}
inline void flip_at_once(u32* word, u32 bits) { *word ^= bits; }
inline void raise_at_once(u64* largest, u64 value) {
  if (value > *largest) *largest = value;
}
inline void add_at_once(u32* sum, u32 value) { *sum += value; }
// Blocks run one after the other here, so what is not there yet will never come.
inline void pause() { emulation::deadlock(); }
inline void prefetch(const void* /*at*/) {}
inline void prefetch_near(const void* /*at*/) {}

inline u32 count_ones(u32 value) { return std::popcount(value); }
inline u32 bit_width(u32 value) { return std::bit_width(value); }
inline u32 low_zeros(u32 value) { return std::countr_zero(value); }
inline u32 low_bit_spread(u32 value) { return -(value & 1); }
inline int32_t nearest_int(float value) { return static_cast<int32_t>(std::lrintf(value)); }
inline u32 pick_bytes(u32 low, u32 high, u32 order) {
  const u64 both = u64{high} << 32 | low;
  u32 result = 0;
  for (u32 k = 0; k < 4; ++k) result |= (both >> 8 * (order >> 4 * k & 7) & 255) << 8 * k;
  return result;
}

#endif

}  // namespace sluice::gpu
