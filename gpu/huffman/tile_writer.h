// A tile's streams, lists and escapes, by one warp, as in engine/huffman/tile_writer.cpp.
// A mask has a bit for each of the lane's own 32 elements.
#pragma once

#include "gpu/huffman/bit_writer.h"
#include "gpu/huffman/prediction.h"

namespace sluice::gpu {

// As huffman::symbol_of(), in fewer instructions for a GPU.
SLUICE_GPU u32 symbol_for(u32 number) {
  const u32 raw = bit_width(number | 2) - 2;
  return 2 * raw + (number >> raw);
}

// Among the warp's words, from a multiple of 32 on.
struct NumberList {
  u32 first, count;

  SLUICE_GPU u32& operator[](u32 i) const { return warp_words()[padded(first + i)]; }
  SLUICE_GPU u32 stride() const { return huffman::sample_stride(count); }
  SLUICE_GPU u32 samples() const {
    return stride() == 1 ? count
                         : static_cast<u32>(divide_up(count, huffman::sample_stride(kTile)));
  }

  // Shares the sampled symbols out among the lanes.
  template <class Visit>
  SLUICE_GPU void for_each_sample(Visit visit) const {
    for (u32 i = lane() * stride(); i < count; i += kLanes * stride())
      visit(symbol_for((*this)[i]));
  }

  // Gives each lane one stretch of the numbers.
  template <class Visit>
  SLUICE_GPU void for_each_own(Visit visit) const {
    const u32 each = (count + 4 * kLanes - 1) / (4 * kLanes) * 4;
    const u32 end = least(count, (lane() + 1) * each);
    u32 i = lane() * each;
    SLUICE_ROLLED
    for (; i + 4 <= end; i += 4) {
      const Quad quad = at<Quad>(&(*this)[i]);
      SLUICE_UNROLL
      for (const u32 number : quad.item) visit(number);
    }
    SLUICE_ROLLED
    for (; i < end; ++i) visit((*this)[i]);
  }
};

struct BookChoice {
  u32 book;
  u32 cost;  // in bits, of the sample
};

// A cost is a sum over the sample, so no histogram is needed. A word adds up two books' costs.
SLUICE_GPU BookChoice cheapest_book(const EncodeDictionary& dictionary, NumberList list) {
  constexpr u32 kQuads = huffman::kCandidates / 4;
  u32 symbols = 0;
  list.for_each_sample([&](u32 symbol) { symbols += symbol; });
  const auto first = static_cast<u32>(huffman::first_candidate(warp_sum(symbols) / list.samples()));
  u32 costs[2 * kQuads] = {};
  list.for_each_sample([&](u32 symbol) {
    const Quad bits = at<Quad>(dictionary.bits[first / huffman::kFamilies][symbol]);
    SLUICE_UNROLL
    for (u32 k = 0; k < 2 * kQuads; ++k) {
      costs[k] += pick_bytes(bits.item[k / 2], 0, k % 2 == 0 ? 0x4140 : 0x4342);
    }
  });
  u32 best = ~0U;
  SLUICE_UNROLL
  for (u32 k = 0; k < 2 * kQuads; ++k) {
    const u32 pair = warp_sum(costs[k]);
    best = least(best, least((pair & 0xffff) << 8 | 2 * k, pair >> 16 << 8 | (2 * k + 1)));
  }
  return {first + (best & 255), best >> 8};
}

// Turns the warp's residuals into numbers, and moves those that are listed to the front.
struct StreamNumbers {
  huffman::Form form = huffman::Form::zero;
  u32 shift = 0;
  u32 nonzero = 0;  // a mask
  u64 groups = 0;
  NumberList list{};

  SLUICE_GPU StreamNumbers(u32 any, u32 count) {
    if (any == 0) return;
    shift = low_zeros(any);
    make_numbers();
    groups = group_bits((nonzero & kWholeGroup) != 0, nonzero >> 16 != 0);
    const u32 listed_groups = count_ones(low_half(groups)) + count_ones(high_half(groups));
    form = huffman::form_for(warp_sum(count_ones(nonzero)), listed_groups, count);
    list.count = count;
    if (form == huffman::Form::dense) return;
    const u32 whole = ((nonzero & kWholeGroup) != 0 ? kWholeGroup : 0) |
                      (nonzero >> 16 != 0 ? kWholeGroup << 16 : 0);
    const bool sparse = form == huffman::Form::sparse;
    list.count = gather(sparse ? nonzero : whole, sparse ? 1 : 0);
  }

 private:
  SLUICE_GPU void make_numbers() {
    SLUICE_UNROLL
    for (u32 j = 0; j < kLanes / 4; ++j) {
      Quad quad = at<Quad>(lane_words(), j);
      SLUICE_UNROLL
      for (u32 k = 0; k < 4; ++k) {
        const int32_t residual = as<int32_t>(quad.item[k]) >> shift;
        if (residual != 0) nonzero |= 1U << (4 * j + k);
        quad.item[k] = (as<u32>(residual) << 1 ^ as<u32>(residual >> 31)) + 1;
      }
      place<Quad>(lane_words(), j) = quad;
    }
    sync_warp();
  }

  // In place: a number never moves up, and each run is read before any of it is written.
  SLUICE_GPU u32 gather(u32 mask, u32 less) const {
    u32 kept = 0;
    SLUICE_ROLLED
    for (u32 runs = ballot(mask != 0); runs != 0; runs &= runs - 1) {
      const u32 number = list[low_zeros(runs) * kLanes + lane()];
      const u32 bits = shuffle(mask, low_zeros(runs));
      sync_warp();
      if ((bits >> lane() & 1) != 0)
        list[kept + count_ones(bits & bits_below(lane()))] = number - less;
      kept += count_ones(bits);
    }
    sync_warp();
    return kept;
  }
};

// Lists the gaps between a mask's bits.
SLUICE_GPU NumberList list_gaps(u32 mask, u32 first) {
  const u32 through = running_sum(count_ones(mask));
  const NumberList gaps{first, shuffle(through, kLanes - 1)};
  const u32 earlier = ballot(mask != 0) & bits_below(lane());
  const u32 last = shuffle(kLanes * lane() + bit_width(mask) - 1, bit_width(earlier) - 1);
  u32 previous = earlier != 0 ? last : ~0U;
  sync_warp();
  for (u32 i = through - count_ones(mask); mask != 0; mask &= mask - 1, ++i) {
    const u32 here = kLanes * lane() + low_zeros(mask);
    gaps[i] = here - previous;
    previous = here;
  }
  sync_warp();
  return gaps;
}

// What a warp's lists share. It goes in and out of a call by value, and so stays in registers.
struct ListOutput {
  BitWriter bits;
  bool carries = false;  // whether a list has chosen the built book
};

SLUICE_GPU void put_code(BitWriter::Part& part, SymbolCode code, u32 number) {
  if (code.bits() <= 32) {
    part.put((code.code() | number << code.length()) & ~0U >> (32 - code.bits()), code.bits());
    return;
  }
  const u32 raw = code.bits() - code.length();
  part.put(code.code(), code.length());
  part.put(number & ~0U >> (32 - raw), raw);
}

SLUICE_GPU_CALL ListOutput write_list(const EncodeDictionary& dictionary, NumberList list,
                                      ListOutput out) {
  HuffmanNotes& notes = huffman_notes();
  BookChoice choice = cheapest_book(dictionary, list);
  if (notes.built[0].packed != 0) {
    u32 cost = 0;
    list.for_each_sample([&](u32 symbol) { cost += notes.built[symbol].bits(); });
    cost = warp_sum(cost);
    if (huffman::prefers_built(as<int32_t>(choice.cost), as<int32_t>(cost), list.stride())) {
      choice = {huffman::kCarriedBook, cost};
      out.carries = true;
    }
  }
  if (choice.cost >= 32 * list.samples()) choice.book = huffman::kPlainBook;
  SymbolCode* book = &place<SymbolCode>(&notes + 1, warp() * huffman::kSymbols);
  SLUICE_UNROLL
  for (u32 symbol = lane(); symbol < huffman::kSymbols; symbol += kLanes) {
    book[symbol] = choice.book == huffman::kPlainBook     ? SymbolCode{32 << 24}
                   : choice.book == huffman::kCarriedBook ? notes.built[symbol]
                                                          : dictionary.codes[choice.book][symbol];
  }
  sync_warp();
  u32 own = 0;
  list.for_each_own([&](u32 number) { own += book[symbol_for(number)].bits(); });
  const u32 through = running_sum(own);
  out.bits.put(choice.book | (shuffle(through, kLanes - 1) + 7) / 8 << 8, 24);
  out.bits.put_parts(own, through, [&](BitWriter::Part& part) {
    list.for_each_own([&](u32 number) { put_code(part, book[symbol_for(number)], number); });
  });
  sync_warp();
  return out;
}

class TileWriter {
 public:
  SLUICE_GPU TileWriter(const EncodeDictionary& dictionary, u32* staged, u32 count)
      : out{BitWriter(staged)}, dictionary_(dictionary), count_(count) {}

  // Of the warp's residuals, in which `any` are the bits that occur.
  SLUICE_GPU void write_stream(u32 any, bool escapes_follow) {
    const StreamNumbers numbers(any, count_);
    out.bits.put(static_cast<u32>(numbers.form) | numbers.shift << huffman::kShiftPosition |
                     (escapes_follow ? huffman::kEscapesFlag : 0),
                 8);
    if (numbers.form == huffman::Form::zero) return;
    if (numbers.form == huffman::Form::groups) out.bits.put_wide(numbers.groups, 64);
    // A sparse list is shorter than half a tile.
    if (numbers.form == huffman::Form::sparse) write_places(numbers.nonzero, kTile / 2);
    out = write_list(dictionary_, numbers.list, out);
  }

  // Returns how many values it wrote one by one.
  SLUICE_GPU u32 write_escapes(u32 mask, bool alike, const u8* tile, u32 width) {
    const u64 value = element(tile, width, likely_common(mask));
    u32 others = 0;
    for (u32 rest = alike ? 0 : mask; rest != 0; rest &= rest - 1) {
      if (element(tile, width, kLanes * lane() + low_zeros(rest)) != value) others |= rest & -rest;
    }
    if (alike || warp_sum(count_ones(mask & ~others)) > huffman::kMostListedAlike) {
      out.bits.put(alike ? 1 : 1 | huffman::kAnotherSectionFlag, 16);
      write_places(edges_of(mask & ~others), 0);
      out.bits.put_wide(value, 8 * width);
      if (alike) return 0;
      mask = others;
    }
    const u32 through = running_sum(count_ones(mask));
    const u32 listed = shuffle(through, kLanes - 1);
    out.bits.put(listed, 16);
    write_places(edges_of(mask), 0);
    out.bits.put_parts(8 * width * count_ones(mask), 8 * width * through, [&](auto& part) {
      for (u32 rest = mask; rest != 0; rest &= rest - 1) {
        const u64 bits = element(tile, width, kLanes * lane() + low_zeros(rest));
        part.put(low_half(bits), least(8 * width, 32U));
        if (width == 8) part.put(high_half(bits), 32);
      }
    });
    return listed;
  }

  ListOutput out;

 private:
  SLUICE_GPU static u64 element(const u8* tile, u32 width, u32 i) {
    return width == 8 ? at<u64>(tile, i) : width == 4 ? at<u32>(tile, i) : at<u16>(tile, i);
  }

  // The first of two escapes in a row, within 64 elements as on the CPU; or else the first.
  SLUICE_GPU static u32 likely_common(u32 mask) {
    const u32 next = shuffle(mask, lane() + 1);
    const u32 pairs = mask & (mask >> 1 | (lane() % 2 == 0 ? next << 31 : 0));
    const u32 among = ballot(pairs != 0) != 0 ? pairs : mask;
    return warp_min(among != 0 ? kLanes * lane() + low_zeros(among) : ~0U);
  }

  // The places where a run of set bits starts, and those after its end.
  SLUICE_GPU u32 edges_of(u32 mask) const {
    const u32 before = shuffle(mask, lane() - 1);
    const u32 edges = mask ^ (mask << 1 | (lane() == 0 ? 0 : before >> 31));
    const u32 own = count_ - least(count_, kLanes * lane());
    return own < kLanes ? edges & bits_below(own) : edges;
  }

  SLUICE_GPU void write_places(u32 mask, u32 first_free) {
    const NumberList gaps = list_gaps(mask, first_free);
    out.bits.put(gaps.count, 16);
    out = write_list(dictionary_, gaps, out);
  }

  const EncodeDictionary& dictionary_;
  u32 count_;
};

}  // namespace sluice::gpu
