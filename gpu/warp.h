// Small tools that the kernels build from the layer.
#pragma once

#include "gpu/layer.h"

namespace sluice::gpu {

SLUICE_GPU u32 lane() { return thread() % kLanes; }
SLUICE_GPU u32 warp() { return thread() / kLanes; }
SLUICE_GPU u32 warps() { return threads() / kLanes; }

template <class T>
SLUICE_GPU T least(T a, T b) {
  return b < a ? b : a;
}
template <class T>
SLUICE_GPU T most(T a, T b) {
  return a < b ? b : a;
}

template <class To, class From>
SLUICE_GPU To as(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// Both need an address that is aligned for T.
template <class T>
SLUICE_GPU const T& at(const void* base, size_t index = 0) {
  return static_cast<const T*>(base)[index];
}
template <class T>
SLUICE_GPU T& place(void* base, size_t index = 0) {
  return static_cast<T*>(base)[index];
}

// Aligned so that a thread moves 16 bytes of it with one instruction, or all if it is smaller.
template <class T, u32 kCount>
struct alignas(sizeof(T) * kCount < 16 ? sizeof(T) * kCount : 16) Several {
  T item[kCount];
};
template <class T>
using Four = Several<T, 4>;
using Quad = Four<u32>;

SLUICE_GPU u32 low_half(u64 value) { return static_cast<u32>(value); }
SLUICE_GPU u32 high_half(u64 value) { return static_cast<u32>(value >> 32); }
SLUICE_GPU u64 joined(u32 low, u32 high) { return u64{high} << 32 | low; }
SLUICE_GPU u32 bits_below(u32 bit) { return (1U << bit) - 1; }

SLUICE_GPU u64 shuffle(u64 value, u32 from) {
  const u32 low = shuffle(low_half(value), from);
  return joined(low, shuffle(high_half(value), from));
}
SLUICE_GPU u64 warp_or(u64 value) {
  const u32 low = warp_or(low_half(value));
  return joined(low, warp_or(high_half(value)));
}
SLUICE_GPU u64 warp_min(u64 value) {
  const u32 high = warp_min(high_half(value));
  return joined(warp_min(high_half(value) == high ? low_half(value) : ~0U), high);
}
SLUICE_GPU u64 warp_sum(u64 value) {
  SLUICE_UNROLL
  for (u32 distance = 1; distance < kLanes; distance *= 2) {
    value += shuffle(value, lane() ^ distance);
  }
  return value;
}

// The sum over this lane and those a multiple of `stride` below it.
SLUICE_GPU u32 running_sum(u32 value, u32 stride = 1) {
  SLUICE_UNROLL
  for (u32 step = 0; step < 5; ++step) {
    const u32 other = shuffle(value, lane() - (stride << step));
    if (lane() >= stride << step) value += other;
  }
  return value;
}

// The next piece of work for the whole block. A block may wait for pieces before its own, since
// these are then running. The counter is 0 again after `draws` in all.
SLUICE_GPU u32 draw_ticket(u32* counter, u32 draws, u32& shared) {
  sync_block();
  if (thread() == 0) shared = count_up(counter, draws - 1);
  sync_block();
  return uniform(shared);
}

// A notice is one word from one block to later ones, and is 0 until it is posted.
inline constexpr u64 kPosted = u64{1} << 63;

SLUICE_GPU void post(u64& notice, u64 value) { place<volatile u64>(&notice) = value | kPosted; }

SLUICE_GPU u64 await(const u64& notice) {
  for (;; pause()) {
    const u64 value = *static_cast<const volatile u64*>(&notice);
    if (value != 0) return value & ~kPosted;
  }
}

}  // namespace sluice::gpu
