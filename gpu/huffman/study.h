// What the CPU's encoder learns along a message. All studies run at once, each building a book in
// case it is wanted; going through them in order is then only a few comparisons.
#pragma once

#include "gpu/encode.h"
#include "gpu/huffman/tile_writer.h"

namespace sluice::gpu {

// By one thread, as BookKeeper::update(). Overwrites the warp's words.
SLUICE_GPU_CALL void advise_on_book(Study& study, u64 dictionary_bits) {
  struct Room {
    huffman::Counts counts, wider;
    huffman::Lengths lengths;
    huffman::Codes codes;
    huffman::BuildingRoom building;
  };
  static_assert(sizeof(Room) <= kTileBytes);
  auto& [counts, wider, lengths, codes, building] = place<Room>(warp_words());
  counts = study.counts;
  const u64 ideal = huffman::entropy_bits(counts);
  study.good_enough_bits = huffman::good_enough_bits(ideal);
  study.advice = Study::Advice::dictionary;
  if (dictionary_bits <= study.good_enough_bits) return;
  study.advice = Study::Advice::built_book;
  wider = huffman::with_neighbours(counts);
  lengths = huffman::build_lengths(wider, building);
  codes = huffman::canonical_codes(lengths);
  SLUICE_ROLLED
  for (u32 symbol = 0; symbol < huffman::kSymbols; ++symbol) {
    study.lesson.book[symbol] = SymbolCode::of(lengths, codes, symbol).packed;
  }
  study.lesson.excess_bits = most(huffman::bits_with(lengths, counts), ideal) - ideal;
}

// Sums up the lists of a few tiles. Lane k counts symbols k and k + 32.
SLUICE_GPU void study_books(const HuffmanJob& job, const MappedChunk& chunk, Lorenzo predictor,
                            Study& study) {
  constexpr u32 kEvery = huffman::kStudySparseness;
  const Tiling& tiling = chunk.tiling;
  u32 counts[2] = {};
  u32 bits = 0;
  SLUICE_ROLLED
  for (u32 trial = warp();; trial += warps()) {
    const u32 tile = kEvery / 2 + trial / tiling.streams * kEvery;
    if (tile >= tiling.tiles) break;
    const u32* words = chunk.stream(trial % tiling.streams);
    const u32 count = tiling.count(tile);
    const StreamNumbers numbers(predictor.take_differences(words, tile, count), count);
    if (numbers.form == huffman::Form::zero || numbers.form == huffman::Form::sparse) continue;
    const NumberList& list = numbers.list;
    bits += cheapest_book(*job.dictionary, list).cost * list.stride();
    for (u32 i = 0; i < list.count; i += list.stride()) {
      const u32 symbol = symbol_for(list[i]);
      counts[0] += symbol == lane() ? list.stride() : 0;
      counts[1] += symbol == lane() + kLanes ? list.stride() : 0;
    }
  }
  sync_warp();
  warp_words()[lane()] = counts[0];
  warp_words()[lane() + kLanes] = counts[1];
  bits = sum_of_warps(bits);
  if (warp() != 0) return;
  for (u32 symbol = lane(); symbol < huffman::kSymbols; symbol += kLanes) {
    u32 total = 0;
    for (u32 other = 0; other < warps(); ++other)
      total += block_words()[other * kTileWords + symbol];
    study.counts[symbol] = total;
  }
  sync_warp();
  if (lane() == 0) advise_on_book(study, bits);
}

// A second study counts only while no row is known. Where that depends on more than the first
// study before it, it is made in any case.
SLUICE_GPU bool may_be_studied(const HuffmanJob& job, u64 term) {
  if (term_start(term) < job.first_chunk) return false;
  const u64 index = term_start(term) - job.first_chunk;
  const ChunkPlan* plans = job.frames.work.board->plans;
  if (plans[index].store) return false;
  if (term % 2 == 0) return true;
  if (job.settings.shape_given) return false;
  if (index < huffman::kSecondStudy) return true;
  const ChunkPlan& first = plans[index - huffman::kSecondStudy];
  return first.store || first.plan.row == 0;
}

SLUICE_GPU void study_chunk(const HuffmanJob& job, u32 index, Study& study) {
  const Plan plan = job.frames.work.board->plans[index].plan;
  const MappedChunk chunk = map_chunk(job, plan, index);
  const u32 count = chunk.tiling.elements;
  HuffmanAxes axes{plan.lag > 1 ? u16{plan.lag} : job.settings.distances[0], plan.row, 0};
  if (!job.settings.shape_given && plan.row != 0) {
    axes.third = find_third_axis(chunk.telling(plan), count, most<u32>(plan.lag, 1), plan.row);
  }
  if (thread() == 0) {
    study.advice = Study::Advice::axes_only;
    study.lesson.axes = axes;
  }
  if (chunk.tiling.tiles < huffman::kLeastStudiedTiles) return;
  const u32 distance = candidate_distance(job.settings, axes, plan);
  study_books(job, chunk, choose_lorenzo(chunk.telling(plan), count, distance), study);
}

SLUICE_GPU void study_terms(const HuffmanJob& job) {
  for (;;) {
    const u32 own = draw_ticket(&job.frames.work.board->tickets, job.terms + blocks(),
                                block_notes<EncodeNotes>().ticket);
    if (own >= job.terms) return;
    const u64 term = term_of(job.first_chunk) + own;
    if (may_be_studied(job, term)) {
      study_chunk(job, static_cast<u32>(term_start(term) - job.first_chunk), job.studies[own]);
    } else if (thread() == 0) {
      job.studies[own].advice = Study::Advice::not_studied;
    }
  }
}

// Goes through studies in order, by one warp. Lane k holds the codes of symbols k and k + 32.
class Learner {
 public:
  SLUICE_GPU explicit Learner(const HuffmanLesson& lesson) : axes_(lesson.axes) { adopt(lesson); }

  SLUICE_GPU void learn(const Study& study, bool second, bool with_book) {
    if (second && axes_.row != 0) return;
    axes_ = study.lesson.axes;
    if (!with_book) return;
    if (study.advice == Study::Advice::dictionary) forget();
    if (study.advice != Study::Advice::built_book) return;
    const u32 bits =
        warp_sum(study.counts[lane()] * low_.bits() + study.counts[lane() + kLanes] * high_.bits());
    if (low_.packed == 0 || bits > study.good_enough_bits + excess_bits_) adopt(study.lesson);
  }

  SLUICE_GPU void forget() { low_ = high_ = {}; }

  SLUICE_GPU void write(HuffmanLesson& lesson) const {
    lesson.book[lane()] = low_.packed;
    lesson.book[lane() + kLanes] = high_.packed;
    if (lane() != 0) return;
    lesson.axes = axes_;
    lesson.excess_bits = excess_bits_;
  }

 private:
  SLUICE_GPU void adopt(const HuffmanLesson& lesson) {
    low_ = {lesson.book[lane()]};
    high_ = {lesson.book[lane() + kLanes]};
    excess_bits_ = lesson.excess_bits;
  }

  HuffmanAxes axes_;
  SymbolCode low_{}, high_{};
  u64 excess_bits_ = 0;
};

SLUICE_GPU void run(const LessonJob& job) {
  const u64 base = term_of(job.first_chunk);
  const u32 own = block();
  const u64 chunk = term_start(base + own);
  const u64 forgotten = chunk - chunk % huffman::kForgetEvery;
  const bool forgets = forgotten >= job.first_chunk;
  const u32 books_from = forgets ? static_cast<u32>(term_of(forgotten) - base) : 0;
  const auto studied = [&](u32 term) {
    return term <= own && job.studies[term].advice != Study::Advice::not_studied;
  };
  // The axes owe nothing to what came before a first study.
  u32 from = 0;
  for (u32 end = books_from + 1; end > 0 && from == 0; end -= least(end, kLanes)) {
    const u32 term = end - 1 - lane();
    const u32 firsts = ballot(lane() < end && (base + term) % 2 == 0 && studied(term));
    if (firsts != 0) from = end - 1 - low_zeros(firsts);
  }
  Learner learner(job.before);
  if (forgets) learner.forget();
  for (; from <= own; from += kLanes) {
    for (u32 rest = ballot(studied(from + lane())); rest != 0; rest &= rest - 1) {
      const u32 term = from + low_zeros(rest);
      learner.learn(job.studies[term], (base + term) % 2 != 0, term >= books_from);
    }
  }
  learner.write(job.lessons[own]);
  if (own + 1 == job.terms) learner.write(job.frames.work.outcome->lesson);
}

}  // namespace sluice::gpu
