// Elements to words and back. A warp holds the words of one tile in shared memory, and lane k
// owns words 32k to 32k + 31: two groups.
#pragma once

#include "engine/pack/grids.h"
#include "gpu/jobs.h"
#include "gpu/warp.h"

namespace sluice::gpu {

using pack::Mapping;

template <class Notes>
SLUICE_GPU Notes& block_notes() {
  static_assert(sizeof(Notes) <= kNotesBytes);
  return place<Notes>(shared_memory());
}
SLUICE_GPU u32* block_words() { return &place<u32>(shared_memory(), kNotesBytes / 4); }
SLUICE_GPU u32* warp_words() { return block_words() + warp() * kTileWords; }

// Where word i lies, in a tile or across those of a block.
SLUICE_GPU u32 padded(u32 i) { return i + i / kLanes * 4; }
SLUICE_GPU u32* lane_words() { return warp_words() + padded(kLanes * lane()); }

SLUICE_GPU u32 width_in(Mapping mapping) { return static_cast<u32>(pack::element_bytes(mapping)); }
SLUICE_GPU u32 elements_in(u32 bytes, u32 width) { return bytes >> (1 + width / 4); }
SLUICE_GPU u32 rotated(u32 bits, u32 left) { return bits << left | bits >> (-left & 31); }

template <class Bits>
struct Format {
  using Real = std::conditional_t<sizeof(Bits) == 4, float, double>;
  static constexpr int kFraction = sizeof(Bits) == 4 ? 23 : 52;
  static constexpr int kBias = sizeof(Bits) == 4 ? 127 : 1023;
  static constexpr Bits kMagnitude = ~Bits{0} >> 1;
  static constexpr Bits kSmallestNormal = Bits{1} << kFraction;
  static constexpr Bits kInfinity = kMagnitude & ~(kSmallestNormal - 1);

  SLUICE_GPU static Bits power_bits(int exponent) { return Bits(exponent + kBias) << kFraction; }
  SLUICE_GPU static Real power(int exponent) { return as<Real>(power_bits(exponent)); }

  SLUICE_GPU static bool is_fill(const Special& special, Bits bits) {
    return (bits == Bits(special.fills[0])) | (bits == Bits(special.fills[1])) |
           (bits == Bits(special.fills[2])) | (bits == Bits(special.fills[3]));
  }
  SLUICE_GPU static bool missing(const Special& special, Bits bits) {
    return ((bits & kMagnitude) >= Bits(special.too_large)) | is_fill(special, bits);
  }
  // With `too_large` in place of the special values' own; it is at least the smallest normal.
  SLUICE_GPU static bool keeps_bits(const Special& special, Bits too_large, Bits bits) {
    const bool outside = (bits & kMagnitude) - kSmallestNormal >= too_large - kSmallestNormal;
    return (outside & (bits != 0)) | is_fill(special, bits);
  }
};

// The bits in which an element is judged: those of the equal f32 for a 16-bit type.
template <class Element>
SLUICE_GPU auto real_bits(Type type, Element element) {
  if constexpr (sizeof(Element) == 2) {
    return widen_half(type, element);
  } else {
    return element;
  }
}
template <class Element>
using RealBits = std::conditional_t<sizeof(Element) == 8, u64, u32>;

// The mappings that are no grid.
template <class Element>
struct Splitter {
  using Bits = Element;
  u32 stream;
  u32 rotation;

  SLUICE_GPU Splitter(Mapping mapping, u32 which)
      : stream(which), rotation(mapping == Mapping::bits32 || which == 1 ? 1 : 0) {}
  SLUICE_GPU u32 word(Bits bits) const {
    return rotated(stream == 0 ? low_half(bits) : high_half(bits), rotation);
  }
  SLUICE_GPU bool escapes(Bits /*bits*/) const { return false; }
};

template <class Element, bool kExact>
struct Quantiser {
  using Bits = Element;
  using F = Format<Bits>;
  using Real = typename F::Real;
  // Adding this leaves the nearest integer in the low bits.
  static constexpr double kRounder = 0x1.8p52;

  const Special& special;
  Bits too_large;
  Real scale, step;
  u32 coarseness, stream;

  SLUICE_GPU Quantiser(const Special& values, const Plan& plan, bool coarse, u32 which)
      : special(values),
        too_large(least(Bits(values.too_large),
                        F::power_bits(plan.exponent + pack::grid_bits(plan.mapping)))),
        scale(F::power(-plan.exponent - coarse)),
        step(F::power(plan.exponent)),
        coarseness(coarse),
        stream(which) {}

  SLUICE_GPU u32 word(Bits bits) const {
    const Real steps = as<Real>(bits) * scale;
    if constexpr (sizeof(Bits) == 4) {
      return static_cast<u32>(nearest_int(steps)) << coarseness;
    } else {
      const u64 q = (as<u64>(steps + kRounder) - as<u64>(kRounder)) << coarseness;
      return stream == 0 ? low_half(q) : high_half(q + (1U << 31));
    }
  }
  SLUICE_GPU bool escapes(Bits bits) const {
    const bool kept = F::keeps_bits(special, too_large, bits);
    if constexpr (!kExact) return kept;
    return kept | (static_cast<Real>(static_cast<int32_t>(word(bits))) * step != as<Real>(bits));
  }
};

template <class Element>
struct Taperer {
  using Bits = Element;
  using F = Format<Bits>;

  const Special& special;
  Bits too_large;
  pack::Taper<typename F::Real> taper;
  u32 stream;

  SLUICE_GPU Taperer(const Special& values, const Plan& plan, bool /*coarse*/, u32 which)
      : special(values),
        too_large(least(Bits(values.too_large),
                        F::power_bits(plan.exponent + pack::grid_bits(plan.mapping)))),
        taper(plan.exponent, plan.digits),
        stream(which) {}

  SLUICE_GPU u32 word(Bits bits) const {
    const u64 both = taper.word_of(bits);
    return sizeof(Bits) == 4 || stream == 0 ? low_half(both) : high_half(both);
  }
  SLUICE_GPU bool escapes(Bits bits) const { return F::keeps_bits(special, too_large, bits); }
};

struct HalfSplitter {
  using Bits = u16;

  SLUICE_GPU static u32 word(Bits bits) { return static_cast<u16>(bits << 1 | bits >> 15); }
  SLUICE_GPU static bool escapes(Bits /*bits*/) { return false; }
};

// Puts a 16-bit type on a grid of f32 values.
template <class Grid>
struct Widener {
  using Bits = u16;
  Type type;
  Grid grid;

  SLUICE_GPU Widener(const Special& special, const Plan& plan, bool coarse)
      : type(pack::type_of(plan.mapping)), grid(special, plan, coarse, 0) {
    const double reach =
        pack::grid_reach(plan.mapping, plan.exponent, plan.digits, plan.coarse_tiles > 0);
    grid.too_large = least(grid.too_large, as<u32>(static_cast<float>(reach)));
  }
  SLUICE_GPU u32 word(Bits bits) const { return grid.word(widen_half(type, bits)); }
  SLUICE_GPU bool escapes(Bits bits) const { return grid.escapes(widen_half(type, bits)); }
};

template <class Use>
SLUICE_GPU void with_rare_mapper(const Special& special, const Plan& plan, bool coarse, u32 stream,
                                 Use use) {
  if (plan.mapping == Mapping::bits16) {
    use(HalfSplitter{});
  } else if (!pack::is_tapered(plan.mapping)) {
    use(Widener<Quantiser<u32, false>>(special, plan, coarse));
  } else if (width_in(plan.mapping) == 2) {
    use(Widener<Taperer<u32>>(special, plan, coarse));
  } else if (plan.mapping == Mapping::tapered32) {
    use(Taperer<u32>(special, plan, coarse, 0));
  } else {
    use(Taperer<u64>(special, plan, coarse, stream));
  }
}

// Calls `use` with the mapper for one stream.
template <Mappings kMappings = Mappings::all, class Use>
SLUICE_GPU void with_mapper(const Special& special, const Plan& plan, bool coarse, u32 stream,
                            Use use) {
  if constexpr (kMappings == Mappings::all) {
    if (!is_common(plan.mapping)) return with_rare_mapper(special, plan, coarse, stream, use);
  }
  if (plan.mapping == Mapping::grid32 && plan.exact) {
    use(Quantiser<u32, true>(special, plan, coarse, 0));
  } else if (plan.mapping == Mapping::grid32) {
    use(Quantiser<u32, false>(special, plan, coarse, 0));
  } else if (pack::is_grid(plan.mapping) && plan.exact) {
    use(Quantiser<u64, true>(special, plan, coarse, 0));
  } else if (pack::is_grid(plan.mapping)) {
    use(Quantiser<u64, false>(special, plan, coarse, stream));
  } else if (plan.mapping == Mapping::bits64) {
    use(Splitter<u64>(plan.mapping, stream));
  } else {
    use(Splitter<u32>(plan.mapping, 0));
  }
}

// One lane's part of a tile's escapes.
struct Escapes {
  u32 mask = 0;   // of the lane's own 32 elements
  u64 ones = 0;   // bits that are set in some value that the lane has seen escape
  u64 zeros = 0;  // and those that are clear in some

  template <class Bits>
  SLUICE_GPU void note(Bits bits) {
    ones |= bits;
    zeros |= static_cast<Bits>(~bits);
  }
};

// Maps a whole tile that lies in one piece.
template <class Mapper>
SLUICE_GPU void map_whole(const Mapper& mapper, const u8* tile, Escapes& escapes) {
  using Bits = typename Mapper::Bits;
  constexpr u32 kAtOnce = sizeof(Bits) == 8 ? 2 : 4;
  u32* words = warp_words() + padded(4 * lane());
  u32 nibbles = 0;
  SLUICE_ROLLED
  for (u32 first = 0; first < 8; first += kAtOnce) {
    Four<Bits> loaded[kAtOnce];
    SLUICE_UNROLL
    for (u32 j = 0; j < kAtOnce; ++j) {
      loaded[j] = at<Four<Bits>>(tile, (first + j) * kLanes + lane());
    }
    sync_warp();  // or the compiler would put off each load until it is needed
    u32 escaped = 0;
    SLUICE_UNROLL
    for (u32 j = 0; j < kAtOnce; ++j) {
      Quad quad;
      SLUICE_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        quad.item[k] = mapper.word(loaded[j].item[k]);
        if (mapper.escapes(loaded[j].item[k])) escaped |= 1U << (4 * j + k);
      }
      place<Quad>(words + (first + j) * padded(4 * kLanes)) = quad;
    }
    if (escaped == 0) continue;
    nibbles |= escaped << 4 * first;
    SLUICE_UNROLL
    for (u32 i = 0; i < 4 * kAtOnce; ++i) {
      if ((escaped >> i & 1) != 0) escapes.note(loaded[i / 4].item[i % 4]);
    }
  }
  if (ballot(nibbles != 0) == 0) return;
  SLUICE_UNROLL
  for (u32 k = 0; k < 8; ++k) {
    escapes.mask |= (shuffle(nibbles, lane() % 4 * 8 + k) >> (lane() / 4 * 4) & 15) << 4 * k;
  }
}

// Maps `count` elements; index(run) is where this lane's element of each run of 32 lies.
template <u32 kAtOnce, class Mapper, class Index>
SLUICE_GPU void map_runs(const Mapper& mapper, const u8* values, u32 count, Index index,
                         Escapes& escapes) {
  using Bits = typename Mapper::Bits;
  SLUICE_ROLLED
  for (u32 first = 0; first * kLanes < count; first += kAtOnce) {
    Bits loaded[kAtOnce];
    SLUICE_UNROLL
    for (u32 j = 0; j < kAtOnce; ++j) {
      const u32 where = index(first + j);
      loaded[j] = (first + j) * kLanes + lane() < count ? at<Bits>(values, where) : 0;
    }
    sync_warp();
    SLUICE_UNROLL
    for (u32 j = 0; j < kAtOnce; ++j) {
      warp_words()[padded((first + j) * kLanes) + lane()] = mapper.word(loaded[j]);
      const bool escaped = (first + j) * kLanes + lane() < count && mapper.escapes(loaded[j]);
      if (escaped) escapes.note(loaded[j]);
      const u32 mask = ballot(escaped);
      if (lane() == first + j) escapes.mask = mask;
    }
  }
}

// Gives each escaped element the word before it, and a run at the start the word after it.
SLUICE_GPU void bridge(u32 mask, u32 count) {
  sync_warp();
  if (ballot(mask != 0) == 0) return;
  u32* words = lane_words();
  const u32 own = least(count - least(count, kLanes * lane()), kLanes);
  const u32 plain = ~mask & (own == kLanes ? ~0U : bits_below(own));
  const u32 holders = ballot(plain != 0);
  const u32 first = plain == 0 ? 0 : words[low_zeros(plain)];
  const u32 last = plain == 0 ? 0 : words[bit_width(plain) - 1];
  const u32 before = holders & bits_below(lane());
  const u32 start = shuffle(first, low_zeros(holders));
  const u32 previous = shuffle(last, bit_width(before) - 1);
  u32 word = before == 0 ? start : previous;
  SLUICE_ROLLED
  for (u32 j = 0; mask != 0 && j < 8; ++j, mask >>= 4) {
    Quad quad = at<Quad>(words, j);
    SLUICE_UNROLL
    for (u32 k = 0; k < 4; ++k) word = quad.item[k] = (mask >> k & 1) != 0 ? word : quad.item[k];
    place<Quad>(words, j) = quad;
  }
  sync_warp();
}

}  // namespace sluice::gpu
