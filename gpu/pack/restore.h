// A tile's words back to elements, by one warp.
#pragma once

#include "gpu/pack/escapes.h"

namespace sluice::gpu {

template <Mapping kMapping>
struct Restorer {
  using Bits = std::conditional_t<pack::element_bytes(kMapping) == 4, u32, u64>;
  using Real = typename Format<Bits>::Real;
  static constexpr u32 kEach = 16 / sizeof(Bits);  // so that the lanes write side by side
  static constexpr u32 kStep = kEach * kLanes;
  using Elements = Several<Bits, kEach>;

  int exponent;
  const u32* parked;  // the first of two streams; the warp's words are the last

  SLUICE_GPU void run(const EscapedValues& escaped, u32 count, u8* tile) const {
    if (count < kTile || escaped.values != nullptr) {
      run_with_care(escaped, count, tile);
      return;
    }
    SLUICE_UNROLL
    for (u32 start = 0; start < kTile; start += kStep) {
      place<Elements>(tile + start * sizeof(Bits), lane()) = elements_at(start);
    }
  }

 private:
  SLUICE_GPU Bits element_of(u32 first, u32 last) const {
    if constexpr (kMapping == Mapping::ints) {
      return first;
    } else if constexpr (kMapping == Mapping::bits32) {
      return rotated(first, 31);
    } else if constexpr (kMapping == Mapping::bits64) {
      return joined(first, rotated(last, 31));
    } else {
      auto q = static_cast<Real>(static_cast<int32_t>(first));
      if constexpr (kMapping == Mapping::wide_grid64) q += static_cast<int32_t>(last) * 0x1p32;
      return as<Bits>(q * Format<Bits>::power(exponent));
    }
  }

  // The lane's share of the step that begins at `start`.
  SLUICE_GPU Elements elements_at(u32 start) const {
    using Words = Several<u32, kEach>;
    const Words last = at<Words>(warp_words() + padded(kEach * lane()) + padded(start));
    const Words first = pack::streams_of(kMapping) == 1 ? last : at<Words>(parked + start, lane());
    Elements elements;
    SLUICE_UNROLL
    for (u32 k = 0; k < kEach; ++k) elements.item[k] = element_of(first.item[k], last.item[k]);
    return elements;
  }

  SLUICE_GPU void run_with_care(const EscapedValues& escaped, u32 count, u8* tile) const {
    const Bits single = escaped.values != nullptr && !escaped.listed ? escaped.value<Bits>(0) : 0;
    SLUICE_ROLLED
    for (u32 start = 0; start < count; start += kStep) {
      const u32 i = start + kEach * lane();
      Elements elements = elements_at(start);
      const u32 mask = shuffle(escaped.mask, i / kLanes);
      const u32 own = mask >> i % kLanes;
      SLUICE_UNROLL
      for (u32 k = 0; k < kEach; ++k)
        elements.item[k] = (own >> k & 1) != 0 ? single : elements.item[k];
      if (escaped.listed) {
        u32 index = shuffle(escaped.before, i / kLanes) + count_ones(mask & bits_below(i % kLanes));
        SLUICE_UNROLL
        for (u32 k = 0; k < kEach; ++k) {
          if ((own >> k & 1) != 0) elements.item[k] = escaped.value<Bits>(index++);
        }
      }
      if (i + kEach <= count) {
        place<Elements>(tile, i / kEach) = elements;
        continue;
      }
      SLUICE_UNROLL
      for (u32 k = 0; k < kEach; ++k) {
        if (i + k < count) place<Bits>(tile, i + k) = elements.item[k];
      }
    }
  }
};

SLUICE_GPU void restore_tile(const Plan& plan, const u32* parked, const EscapedValues& escaped,
                             u32 count, u8* tile) {
  const auto with = [&](const auto& restorer) { restorer.run(escaped, count, tile); };
  switch (plan.mapping) {
    case Mapping::ints:
      return with(Restorer<Mapping::ints>{plan.exponent, parked});
    case Mapping::bits32:
      return with(Restorer<Mapping::bits32>{plan.exponent, parked});
    case Mapping::bits64:
      return with(Restorer<Mapping::bits64>{plan.exponent, parked});
    case Mapping::grid32:
      return with(Restorer<Mapping::grid32>{plan.exponent, parked});
    case Mapping::grid64:
      return with(Restorer<Mapping::grid64>{plan.exponent, parked});
    case Mapping::wide_grid64:
      return with(Restorer<Mapping::wide_grid64>{plan.exponent, parked});
    default:  // sound() leaves the other mappings to the CPU
      return;
  }
}

}  // namespace sluice::gpu
