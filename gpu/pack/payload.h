// A chunk's payload, by one block. Each round, every warp takes one tile.
#pragma once

#include "gpu/pack/escapes.h"
#include "gpu/pack/restore.h"
#include "gpu/pack/rows.h"

namespace sluice::gpu {

constexpr u32 most_tiles(Mappings mappings) {
  return kChunk / (mappings == Mappings::all ? 2 : 4) / kTile;
}
inline constexpr u32 kMostTiles = most_tiles(Mappings::all);
// As on the CPU, a longer tile is malformed.
inline constexpr u32 kLongestTile =
    2 * (2 + 4 * pack::kMaxLag + 4 * kTile + 2 * kDenseUnits) + 16 + 2 * pack::kGroups + 8 * kTile;

struct Tiling {
  u32 width, streams, elements, tiles, tail;

  SLUICE_GPU Tiling(Mapping mapping, u32 bytes)
      : width(width_in(mapping)),
        streams(static_cast<u32>(pack::streams_of(mapping))),
        elements(elements_in(bytes, width)),
        tiles((elements + kTile - 1) / kTile),
        tail(bytes & (width - 1)) {}

  SLUICE_GPU u32 offset(u32 tile) const { return tile * kTile * width; }
  SLUICE_GPU u32 count(u32 tile) const {
    return tile < tiles ? least(kTile, elements - tile * kTile) : 0;
  }
};

struct TileNotes {
  u32 units[kMostTiles + kMostWarps];
  u32 listed[kMostTiles + kMostWarps];
};

struct Packed {
  u32 bytes = 0;  // 0 if the payload did not fit
  u32 listed = 0;
};

SLUICE_GPU void copy_units(const void* from, u32 units, u16* to) {
  for (u32 i = lane(); i < units; i += kLanes) to[i] = at<u16>(from, i);
}

template <Mappings kMappings = Mappings::all>
SLUICE_GPU Escapes map_tile(const Special& special, const Plan& plan, u32 stream, u32 tile,
                            const u8* in, u32 count) {
  Escapes escapes;
  with_mapper<kMappings>(special, plan, tile < plan.coarse_tiles, stream, [&](const auto& mapper) {
    if (count == kTile) {
      map_whole(mapper, in, escapes);
    } else {
      map_runs<1>(
          mapper, in, count, [](u32 run) { return run * kLanes + lane(); }, escapes);
    }
  });
  bridge(escapes.mask, count);
  return escapes;
}

template <Mappings kMappings = Mappings::all>
SLUICE_GPU Packed encode_payload(const Workspace& work, const Special& special, const Plan& plan,
                                 const u8* chunk, u32 bytes, u8* payload, u32 room,
                                 TileNotes& notes) {
  const Tiling tiling(plan.mapping, bytes);
  const u32 own_warp = uniform(warp());
  u16* const out = &place<u16>(payload);
  u16* const parked = &place<u16>(work.scratch[block()].first_stream[own_warp]);
  u32 used = tiling.tiles;
  u32 listed = 0;
  sync_block();
  SLUICE_ROLLED
  for (u32 first = 0; first < tiling.tiles; first += warps()) {
    const u32 tile = first + own_warp;
    const u32 count = tiling.count(tile);
    const u8* in = chunk + tiling.offset(tile);
    if (tiling.count(tile + warps()) == kTile) {
      const u8* next = in + tiling.offset(warps()) + 128 * lane();
      if (kMappings == Mappings::common || 128 * lane() < tiling.offset(1)) prefetch(next);
      if (tiling.width == 8) prefetch(next + 128 * kLanes);
    }
    EscapeSection section;
    u32 parked_units = 0;
    u32 units = 0;
    SLUICE_ROLLED
    for (u32 stream = 0; stream < tiling.streams; ++stream) {
      parked_units = units;
      if (stream == 1) copy_units(warp_words(), parked_units, parked);
      sync_warp();
      section = {map_tile<kMappings>(special, plan, stream, tile, in, count), tiling.width};
      apply_rows<Direction::encode>(work, plan.row, stream, first * kTile, tiling.elements);
      if (count != 0) units = encode_stream(plan.lag, count);
    }
    const u32 length = parked_units + units + section.units;
    if (lane() == 0) {
      notes.units[tile] = length;
      notes.listed[tile] = section.listed;
    }
    sync_block();
    const u32 other = lane() < warps() ? notes.units[first + lane()] : 0;
    u16* to = out + used + warp_sum(lane() < warp() ? other : 0);
    used += warp_sum(other);
    listed += warp_sum(lane() < warps() ? notes.listed[first + lane()] : 0);
    if (2 * used + tiling.tail > room) return {};
    if (count != 0 && lane() == 0) out[tile] = static_cast<u16>(2 * length);
    copy_units(parked, parked_units, to);
    copy_units(warp_words(), units, to + parked_units);
    if (section.units != 0) section.write(in, tiling.width, to + parked_units + units);
  }
  if (2 * used + tiling.tail > room) return {};
  if (thread() < tiling.tail) payload[2 * used + thread()] = chunk[bytes - tiling.tail + thread()];
  return {2 * used + tiling.tail, listed};
}

// Where a payload's tiles end, in units. Lane k knows tiles k, k + 32 and so on.
template <u32 kParts>
struct TileTable {
  u32 ends[kParts];
  bool sound = true;

  SLUICE_GPU TileTable(const u16* table, u32 tiles) {
    u32 used = tiles;
    SLUICE_UNROLL
    for (u32 part = 0; part < kParts; ++part) {
      const u32 tile = part * kLanes + lane();
      const u32 bytes = tile < tiles ? table[tile] : 0;
      sound &= ballot(bytes % 2 != 0 || bytes > kLongestTile) == 0;
      ends[part] = used + running_sum(bytes / 2);
      used = shuffle(ends[part], kLanes - 1);
    }
  }
  SLUICE_GPU u32 end(u32 tile) const {
    u32 own = ends[0];
    SLUICE_UNROLL
    for (u32 part = 1; part < kParts; ++part) own = tile < part * kLanes ? own : ends[part];
    return shuffle(own, tile);
  }
};

// Returns false, in some threads at least, if the payload is malformed.
template <Mappings kMappings = Mappings::all>
SLUICE_GPU bool decode_payload(const Workspace& work, const Plan& plan, const u8* payload,
                               u32 payload_bytes, u8* chunk, u32 bytes) {
  const Tiling tiling(plan.mapping, bytes);
  const u32 own_warp = uniform(warp());
  const u16* in = &at<u16>(payload);
  if (2 * tiling.tiles > payload_bytes) return false;
  const TileTable<most_tiles(kMappings) / kLanes> table(in, tiling.tiles);
  const u32 used = 2 * table.end(most_tiles(kMappings) - 1);
  if (!table.sound || ((used + tiling.tail + 15) & ~15U) != payload_bytes) return false;
  u32* const parked = work.scratch[block()].first_stream[own_warp];
  bool sound = true;
  SLUICE_ROLLED
  for (u32 first = 0; first < tiling.tiles; first += warps()) {
    const u32 tile = first + own_warp;
    const u32 count = tiling.count(tile);
    Reader reader{};
    if (count != 0) {
      reader.left = in[tile] / 2;
      reader.next = in + table.end(tile) - reader.left;
      if (64 * lane() < reader.left) prefetch_near(reader.next + 64 * lane());
    }
    SLUICE_ROLLED
    for (u32 stream = 0; stream < tiling.streams; ++stream) {
      for (u32 i = 4 * lane(); stream == 1 && i < kTile; i += 4 * kLanes) {
        place<Quad>(parked + i) = at<Quad>(warp_words() + padded(i));
      }
      if (count != 0) sound &= decode_stream(plan.lag, reader);
      apply_rows<Direction::decode>(work, plan.row, stream, first * kTile, tiling.elements);
    }
    EscapedValues escaped;
    if (reader.left != 0)
      sound &= pack::is_grid(plan.mapping) && escaped.read(reader, tiling.width);
    if (!sound) continue;
    restore_tile<kMappings>(plan, parked, escaped, count, chunk + tiling.offset(tile));
  }
  if (thread() < tiling.tail) chunk[bytes - tiling.tail + thread()] = payload[used + thread()];
  return sound;
}

}  // namespace sluice::gpu
