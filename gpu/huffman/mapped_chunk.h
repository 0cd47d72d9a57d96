// A chunk as words and escapes, by one block. Predictors reach too far back for shared memory, so
// the words go to the block's own device memory, from which the cache serves them.
#pragma once

#include "engine/pack/word_sample.h"
#include "gpu/huffman/encode_jobs.h"
#include "gpu/pack/payload.h"

namespace sluice::gpu {

SLUICE_GPU HuffmanNotes& huffman_notes() {
  return place<HuffmanNotes>(block_words() + warps() * kTileWords);
}

// Adds up a number from each warp. All threads call it, and may then read what the others wrote.
SLUICE_GPU u32 sum_of_warps(u32 part) {
  u32* parts = huffman_notes().parts;
  sync_block();
  if (lane() == 0) parts[warp()] = part;
  sync_block();
  return warp_sum(lane() < warps() ? parts[lane()] : 0);
}

// As quantise_tile() in engine/huffman/free_grid.cpp.
template <class Element>
struct FreeQuantiser {
  using Bits = Element;
  using F = Format<Bits>;
  using Real = typename F::Real;
  static constexpr Real kRounder = sizeof(Bits) == 4 ? 0x1.8p23 : 0x1.8p52;

  const Special& special;
  Real step, inverse, bound, too_large;
  bool keeps_whole;
  mutable u32 misfits = 0;  // ordinary values that have escaped

  SLUICE_GPU FreeQuantiser(const Special& values, const huffman::FreeRounding& grid)
      : special(values),
        step(static_cast<Real>(grid.step)),
        inverse(static_cast<Real>(grid.inverse)),
        bound(static_cast<Real>(grid.bound)),
        too_large(static_cast<Real>(grid.too_large)),
        keeps_whole(grid.keeps_whole) {}

  SLUICE_GPU static Real size_of(Real value) { return as<Real>(as<Bits>(value) & F::kMagnitude); }
  SLUICE_GPU Real rounded(Bits bits) const { return as<Real>(bits) * inverse + kRounder; }
  SLUICE_GPU u32 word(Bits bits) const {
    return static_cast<u32>(as<Bits>(rounded(bits)) - as<Bits>(kRounder));
  }

  SLUICE_GPU bool escapes(Bits bits) const {
    const Real value = as<Real>(bits);
    const Real restored = (rounded(bits) - kRounder) * step;
    const bool normal = (bits & F::kMagnitude) >= F::kSmallestNormal;
    bool fill = false;
    SLUICE_UNROLL
    for (const u64 each : special.fills) fill |= value == as<Real>(static_cast<Bits>(each));
    const bool whole = keeps_whole & (value + kRounder - kRounder == value);
    const bool fits = (size_of(restored - value) < bound) & (size_of(value) < too_large) &
                      (normal | (bits == 0)) & !fill & (!whole | (restored == value));
    misfits += !fits & normal & !fill & ((bits & F::kMagnitude) < Bits(special.too_large));
    return !fits;
  }
};

// Bridges the escapes among the warp's words, and moves the tile to the chunk's words and masks.
SLUICE_GPU_CALL void keep_tile(Escapes escapes, u32 count, u32 tile, u32* words, u32* masks) {
  using Escaped = HuffmanNotes::Escaped;
  bridge(escapes.mask, count);
  SLUICE_UNROLL
  for (u32 j = 0; j < kTile / 4 / kLanes; ++j) {
    const u32 i = 4 * (j * kLanes + lane());
    place<Quad>(words + tile * kTile + i) = at<Quad>(warp_words() + padded(i));
  }
  Escaped kind = Escaped::none;
  u32 leading = 0;
  if (ballot(escapes.mask != 0) != 0) {
    masks[tile * kLanes + lane()] = escapes.mask;
    const u64 ones = warp_or(escapes.ones);
    kind = (ones & warp_or(escapes.zeros)) == 0 ? Escaped::alike : Escaped::various;
    leading = warp_min(escapes.mask == ~0U ? kTile : kLanes * lane() + low_zeros(~escapes.mask));
  }
  if (lane() == 0) {
    HuffmanNotes& notes = huffman_notes();
    notes.escaped[tile] = kind;
    notes.leading_escapes[tile] = static_cast<u16>(leading);
    notes.last_words[tile] = warp_words()[padded(count - 1)];
  }
  sync_warp();
}

class MappedChunk {
 public:
  using Escaped = HuffmanNotes::Escaped;

  SLUICE_GPU MappedChunk(const HuffmanJob& job, const Plan& plan, u32 index)
      : values(job.frames.chunks.values + u64{index} * kChunk),
        tiling(plan.mapping, chunk_length(job.frames.chunks.bytes, index)),
        words_(job.words + u64{block()} * (job.chunk_words + job.chunk_words / kLanes)),
        masks_(words_ + job.chunk_words) {}

  // Returns the free grid that it took, or null.
  SLUICE_GPU const huffman::FreeRounding* map_freely(const HuffmanJob& job) {
    const Special special = job.frames.chunks.special;
    if (tiling.width == 4) try_free_grids<u32>(special, job.settings.grids);
    if (tiling.width == 8) try_free_grids<u64>(special, job.settings.grids);
    return grid;
  }

  template <Mappings kMappings>
  SLUICE_GPU void map_as_planned(const HuffmanJob& job, const Plan& plan, u32 which) const {
    const Special special = job.frames.chunks.special;
    const auto use = [&](const auto& mapper) { map_stream(mapper, which); };
    if constexpr (kMappings == Mappings::common) {
      with_mapper<kMappings>(special, plan, false, which, use);
    } else {
      with_rare_mapper(special, plan, false, which, use);
    }
  }

  SLUICE_GPU u32* stream(u32 which) const { return words_ + which * tiling.tiles * kTile; }
  // The high half of a double tells more than the low one, but that of a wide grid is nearly flat.
  SLUICE_GPU const u32* telling(const Plan& plan) const {
    return stream(plan.mapping == Mapping::bits64 ? 1 : 0);
  }
  // Of the lane's own 32 elements, if the tile has any.
  SLUICE_GPU u32 escapes(u32 tile) const { return masks_[tile * kLanes + lane()]; }

  const u8* values;
  Tiling tiling;
  const huffman::FreeRounding* grid = nullptr;  // null for the plan's

 private:
  SLUICE_GPU void prefetch_after(u32 tile) const {
    if (tiling.count(tile + warps()) != kTile) return;
    for (u32 byte = 128 * lane(); byte < tiling.offset(1); byte += 128 * kLanes) {
      prefetch(values + tiling.offset(tile + warps()) + byte);
    }
  }

  template <class Mapper>
  SLUICE_GPU void map_stream(const Mapper& mapper, u32 which) const {
    SLUICE_ROLLED
    for (u32 tile = uniform(warp()); tile < tiling.tiles; tile += warps()) {
      prefetch_after(tile);
      const u8* in = values + tiling.offset(tile);
      const u32 count = tiling.count(tile);
      const auto index = [](u32 run) { return run * kLanes + lane(); };
      Escapes escapes;
      if (count == kTile) {
        map_whole(mapper, in, escapes);
      } else {
        map_runs<1>(mapper, in, count, index, escapes);
      }
      keep_tile(escapes, count, tile, stream(which), masks_);
    }
  }

  template <class Bits>
  SLUICE_GPU void try_free_grids(const Special& special, const huffman::FreeGrids& free) {
    using F = Format<Bits>;
    static_assert(huffman::kLatticeSpots == kLanes);
    const Bits bits = at<Bits>(values, pack::spread(lane(), kLanes, tiling.elements));
    const double steps = as<typename F::Real>(bits) / free.lattice;
    const bool counts = !F::keeps_bits(special, Bits(special.too_large), bits);
    if (ballot(counts && steps != floor(steps)) == 0) return;
    SLUICE_ROLLED
    for (u32 k = 0; k < free.count && grid == nullptr; ++k) {
      if (map_to(FreeQuantiser<Bits>(special, free.grids[k]))) grid = &free.grids[k];
    }
    if (grid != nullptr) bridge_tiles();
  }

  // False if the escapes would cost more than the longer step saves.
  template <class Mapper>
  SLUICE_GPU bool map_to(const Mapper& mapper) const {
    map_stream(mapper, 0);
    return sum_of_warps(warp_sum(mapper.misfits)) <= tiling.tiles;
  }

  // On a free grid, escapes at the start of a tile take the last word before the tile.
  SLUICE_GPU void bridge_tiles() const {
    const HuffmanNotes& notes = huffman_notes();
    for (u32 tile = warp(); tile < tiling.tiles; tile += warps()) {
      const u32 leading = notes.leading_escapes[tile];
      if (leading == 0) continue;
      u32 after = tile;
      while (after > 0 && notes.leading_escapes[after - 1] == kTile) --after;
      const u32 word = after == 0 ? 0 : notes.last_words[after - 1];
      for (u32 i = lane(); i < leading; i += kLanes) words_[tile * kTile + i] = word;
    }
  }

  u32* words_;
  u32* masks_;
};

// Calls of their own keep the mappers' registers apart, and their code out of the rest.
SLUICE_GPU_CALL const huffman::FreeRounding* map_to_free_grid(const HuffmanJob& job, Plan plan,
                                                              u32 index) {
  return MappedChunk(job, plan, index).map_freely(job);
}

template <Mappings kMappings>
SLUICE_GPU_CALL void map_to_plan(const HuffmanJob& job, Plan plan, u32 index, u32 which) {
  MappedChunk(job, plan, index).map_as_planned<kMappings>(job, plan, which);
}

// Starts and ends with a barrier.
SLUICE_GPU MappedChunk map_chunk(const HuffmanJob& job, const Plan& plan, u32 index) {
  const bool narrow_grid = plan.mapping == Mapping::grid32 || plan.mapping == Mapping::grid64;
  const bool free = narrow_grid && !plan.exact && job.settings.grids.count != 0;
  sync_block();
  const huffman::FreeRounding* grid = free ? map_to_free_grid(job, plan, index) : nullptr;
  SLUICE_ROLLED
  for (u32 which = 0; grid == nullptr && which < pack::streams_of(plan.mapping); ++which) {
    if (is_common(plan.mapping)) {
      map_to_plan<Mappings::common>(job, plan, index, which);
    } else {
      map_to_plan<Mappings::all>(job, plan, index, which);
    }
  }
  sync_block();
  MappedChunk chunk(job, plan, index);
  chunk.grid = grid;
  return chunk;
}

}  // namespace sluice::gpu
