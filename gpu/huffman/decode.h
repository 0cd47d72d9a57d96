// Huffman frames to chunks. A block takes a frame: one thread finds the lists, a thread decodes
// each, and then in rounds every warp takes one tile through shared memory to its elements.
#pragma once

#include "gpu/decode.h"
#include "gpu/huffman/list_reader.h"
#include "gpu/huffman/sums.h"
#include "gpu/huffman/tile_reader.h"

namespace sluice::gpu::unhuff {

class PayloadDecoder {
 public:
  SLUICE_GPU PayloadDecoder(const HuffmanDecodeJob& job, const Plan& plan, const u8* payload,
                            u32 payload_bytes, u32 bytes)
      : job_(job),
        plan_(plan),
        tiling_(plan.mapping, bytes),
        payload_(payload),
        payload_bytes_(payload_bytes) {}

  // Returns false, in some threads at least, if the payload is malformed.
  SLUICE_GPU bool decode(u8* chunk) const {
    const u8* near = bring_near();
    if (any_in_block(thread() == 0 &&
                     !Walker(near, payload_bytes_, layout()).walk(plan_.mapping, tiling_))) {
      return false;
    }
    if (layout().carried_at != 0 && any_in_block(warp() == 0 && !read_book(near))) return false;
    if (any_in_block(!read_lists(near))) return false;
    const bool expanded = sum_far_distances();
    bool sound = true;
    SLUICE_ROLLED
    for (u32 first = 0; first < tiling_.tiles; first += warps()) {
      SLUICE_ROLLED
      for (u32 stream = 0; stream < tiling_.streams; ++stream) make_words(first, stream, expanded);
      const u32 tile = first + uniform(warp());
      if (tile < tiling_.tiles) sound &= write_tile(tile, chunk + tiling_.offset(tile));
    }
    if (thread() < tiling_.tail) {
      chunk[tiling_.elements * tiling_.width + thread()] = payload_[layout().tail_at + thread()];
    }
    return sound;
  }

 private:
  SLUICE_GPU static Layout& layout() { return place<Layout>(block_words() + warps() * kTileWords); }
  SLUICE_GPU Scratch& scratch() const { return job_.scratch[block()]; }

  // Heads and codes are chains of loads, so they are read from shared memory if they fit where the
  // tiles will be. Also empties the layout.
  SLUICE_GPU const u8* bring_near() const {
    u8* const near = &place<u8>(block_words());
    const bool fits = payload_bytes_ <= warps() * kTileBytes;
    if (fits) copy_bytes(payload_, payload_bytes_, near);
    for (u32 i = thread(); i < kListKinds * kMostStreams; i += threads()) {
      layout().lists[i / kMostStreams][i % kMostStreams].count = 0;
    }
    sync_block();
    return fits ? near : payload_;
  }

  SLUICE_GPU static bool read_book(const u8* payload) {
    const u8* pairs = payload + layout().carried_at;
    return fill_table([=](u32 symbol) -> u32 { return pairs[symbol / 2] >> symbol % 2 * 4 & 15; },
                      layout().carried);
  }

  SLUICE_GPU const u16* table_of(u32 book) const {
    if (book == huffman::kCarriedBook) return layout().carried;
    return job_.tables->book[least(book, u32{huffman::kDictionaryBooks})];
  }

  // A warp's lists are all of one kind, so its lanes run the same loop.
  SLUICE_GPU bool read_lists(const u8* payload) const {
    bool sound = true;
    SLUICE_ROLLED
    for (u32 i = thread(); i < kListKinds * kMostStreams; i += threads()) {
      const u32 kind = i / kMostStreams;
      const u32 index = i % kMostStreams;
      const List& list = layout().lists[kind][index];
      if (list.count == 0) continue;
      const ListReader reader(payload, payload_bytes_, list, table_of(list.book));
      if (kind == kNumbers) {
        sound &= read_numbers(reader, list.count, scratch().words[index]);
      } else {
        const u32 elements = tiling_.count(kind == kPlaces ? index / tiling_.streams : index);
        sound &= read_gaps(reader, list.count, elements, scratch().masks[kind - kPlaces][index]);
      }
    }
    return sound;
  }

  // Returns whether there were any, and so whether words have replaced the numbers in the scratch.
  SLUICE_GPU bool sum_far_distances() const {
    bool expanded = false;
    SLUICE_ROLLED
    for (u32 k = 0; k < layout().distance_count; ++k) {
      const u32 distance = layout().distances[k];
      if (distance <= kLongestNear || distance >= tiling_.elements) continue;
      if (!expanded) expand_all();
      expanded = true;
      SLUICE_ROLLED
      for (u32 stream = 0; stream < tiling_.streams; ++stream) {
        sum_far(distance, scratch().words[stream], tiling_.streams, tiling_.elements);
      }
      sync_block();
    }
    return expanded;
  }

  SLUICE_GPU void expand_all() const {
    SLUICE_ROLLED
    for (u32 index = warp(); index < tiling_.tiles * tiling_.streams; index += warps()) {
      expand(layout(), scratch(), index);
      sync_warp();
      save_tile(scratch().words[index]);
      sync_warp();
    }
    sync_block();
  }

  // Of one stream of the round's tiles. The first of two streams then waits in the scratch.
  SLUICE_GPU void make_words(u32 first, u32 stream, bool expanded) const {
    const u32 tile = first + uniform(warp());
    const u32 index = tile * tiling_.streams + stream;
    sync_warp();
    if (tile < tiling_.tiles && expanded) {
      load_tile(scratch().words[index], [](u32 word) { return word; });
    } else if (tile < tiling_.tiles) {
      expand(layout(), scratch(), index);
    }
    sync_block();
    const u32 base = first * kTile;
    SLUICE_ROLLED
    for (u32 k = 0; k < layout().distance_count; ++k) {
      if (layout().distances[k] > kLongestNear) continue;
      sum_near(layout().distances[k], base, least(warps() * kTile, tiling_.elements - base),
               scratch().carries[stream][k], layout());
      sync_block();
    }
    if (tile < tiling_.tiles && stream + 1 < tiling_.streams) save_tile(scratch().words[index]);
  }

  SLUICE_GPU bool write_tile(u32 tile, u8* out) const {
    const u32 count = tiling_.count(tile);
    if (layout().step == 0) {
      restore_mapped(plan_, scratch().words[tile * tiling_.streams], count, out);
    } else if (tiling_.width == 4) {
      restore_free(static_cast<float>(layout().step), count, out);
    } else {
      restore_free(layout().step, count, out);
    }
    SLUICE_ROLLED
    for (u32 kind = kEdges; kind < kListKinds && layout().lists[kind][tile].count != 0; ++kind) {
      sync_warp();  // other lanes have written these elements
      const u32 edges = scratch().masks[kind - kPlaces][tile][lane()];
      if (!apply_section(layout().lists[kind][tile], edges, payload_, tiling_.width, count, out)) {
        return false;
      }
    }
    return true;
  }

  const HuffmanDecodeJob& job_;
  const Plan plan_;
  const Tiling tiling_;
  const u8* payload_;
  u32 payload_bytes_;
};

}  // namespace sluice::gpu::unhuff

namespace sluice::gpu {

SLUICE_GPU void run(const HuffmanDecodeJob& job) {
  decode_frames<true>(
      job, [&](const Plan& plan, const u8* payload, u32 payload_bytes, u8* chunk, u32 bytes) {
        return unhuff::PayloadDecoder(job, plan, payload, payload_bytes, bytes).decode(chunk);
      });
}

}  // namespace sluice::gpu
