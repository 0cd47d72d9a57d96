// A tile's words back to elements, by one warp.
#pragma once

#include "gpu/pack/escapes.h"

namespace sluice::gpu {

template <Mapping kMapping>
struct Restorer {
  static constexpr size_t kWidth = pack::element_bytes(kMapping);
  using Bits = std::conditional_t<kWidth == 2, u16, std::conditional_t<kWidth == 4, u32, u64>>;
  using Real = typename Format<RealBits<Bits>>::Real;
  static constexpr u32 kEach = 16 / sizeof(Bits);  // so that the lanes write side by side
  static constexpr u32 kStep = kEach * kLanes;
  using Elements = Several<Bits, kEach>;

  int exponent;
  const u32* parked;  // the first of two streams; the warp's words are the last
  int digits = 0;

  SLUICE_GPU void run(const EscapedValues& escaped, u32 count, u8* tile) const {
    if (count < kTile || escaped.values != nullptr) {
      run_with_care(escaped, count, tile);
      return;
    }
    const auto put = [&](u32 start) {
      place<Elements>(tile + start * sizeof(Bits), lane()) = elements_at(start);
    };
    if constexpr (is_common(kMapping)) {
      SLUICE_UNROLL
      for (u32 start = 0; start < kTile; start += kStep) put(start);
    } else {
      SLUICE_ROLLED
      for (u32 start = 0; start < kTile; start += kStep) put(start);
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
    } else if constexpr (kMapping == Mapping::bits16) {
      return static_cast<u16>((first & 0xffff) >> 1 | first << 15);
    } else if constexpr (kWidth == 2) {
      return narrow_to_half(pack::type_of(kMapping), as<u32>(value_of(first, last)));
    } else {
      return as<Bits>(value_of(first, last));
    }
  }

  SLUICE_GPU Real value_of(u32 first, u32 last) const {
    if constexpr (pack::is_tapered(kMapping)) {
      const auto word =
          static_cast<RealBits<Bits>>(joined(first, pack::is_wide(kMapping) ? last : 0));
      return pack::Taper<Real>(exponent, digits).value_of(word);
    } else {
      auto q = static_cast<Real>(static_cast<int32_t>(first));
      if constexpr (kMapping == Mapping::wide_grid64) q += static_cast<int32_t>(last) * 0x1p32;
      return q * Format<RealBits<Bits>>::power(exponent);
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

template <Mappings kMappings = Mappings::all, Mapping kFirst = Mapping::ints>
SLUICE_GPU void restore_tile(const Plan& plan, const u32* parked, const EscapedValues& escaped,
                             u32 count, u8* tile) {
  constexpr auto kNext = static_cast<Mapping>(static_cast<int>(kFirst) + 1);
  if (plan.mapping == kFirst) {
    Restorer<kFirst>{plan.exponent, parked, plan.digits}.run(escaped, count, tile);
  } else if constexpr (kMappings == Mappings::all ? kFirst != Mapping::wide_tapered64
                                                  : is_common(kNext)) {
    restore_tile<kMappings, kNext>(plan, parked, escaped, count, tile);
  }
}

}  // namespace sluice::gpu
