// Writes huffman lists, as write_list() in engine/huffman/lists.cpp does. A list's beats wait in a
// queue while its book is chosen, so the stages work on different lists. The choice and the table
// each take NumberBits + 3 cycles for a list; the other stages take a beat in a cycle.
module list_coder
  import sluice_pkg::*;
  import list_coder_pkg::*;
#(
    parameter int CoderLanes = 16,  // 4, 8 or 16
    parameter int NumberBits = 32   // 8 to 32
) (
    input  logic                                        clk_i,
    input  logic                                        rst_ni,
    input  plans_t                                      plans_i,
    // A pulse when a slot gets a plan with a built book. That slot's lists wait while it loads.
    input  slot_t                                       book_slot_i,
    input  logic                                        book_load_i,
    output logic                                        book_busy_o,
    // Lanes that are not present are skipped. A beat may have none.
    input  logic       [CoderLanes-1:0][NumberBits-1:0] numbers_i,
    input  logic       [CoderLanes-1:0]                 present_i,
    input  list_head_t                                  head_i,
    input  logic                                        in_valid_i,
    output logic                                        in_ready_o,
    output piece_t                                      out_o,
    output logic                                        carries_o,
    output logic                                        out_valid_o,
    input  logic                                        out_ready_i
);

  localparam int JoinedBits = joined_bits(NumberBits, $clog2(CoderLanes));

  typedef struct packed {
    logic [CoderLanes-1:0][NumberBits-1:0] numbers;
    symbol_t [CoderLanes-1:0] symbols;
    logic [CoderLanes-1:0] present;
    logic last;
  } list_beat_t;

  list_beat_t sampled, queued;
  logic sampled_valid, sampled_ready, queued_valid, queued_ready;
  logic [7:0][Symbols-1:0] histogram;
  sample_t sample;
  logic sample_valid, sample_ready;

  list_sampler #(
      .CoderLanes(CoderLanes),
      .NumberBits(NumberBits)
  ) u_sampler (
      .clk_i,
      .rst_ni,
      .numbers_i,
      .present_i,
      .head_i,
      .in_valid_i,
      .in_ready_o,
      .numbers_o(sampled.numbers),
      .symbols_o(sampled.symbols),
      .present_o(sampled.present),
      .last_o(sampled.last),
      .beat_valid_o(sampled_valid),
      .beat_ready_i(sampled_ready),
      .histogram_o(histogram),
      .sample_o(sample),
      .sample_valid_o(sample_valid),
      .sample_ready_i(sample_ready)
  );

  // With the beat that it offers, it holds the worst list: one number a beat, and an empty last.
  fifo #(
      .T(list_beat_t),
      .Depth(Lanes * TileBeats)
  ) u_beats (
      .clk_i,
      .rst_ni,
      .in_i(sampled),
      .in_valid_i(sampled_valid),
      .in_ready_o(sampled_ready),
      .out_o(queued),
      .out_valid_o(queued_valid),
      .out_ready_i(queued_ready)
  );

  logic [Slots-1:0] has_book, loading;
  logic compare;
  logic [Candidates-1:0][3:0] compared_rows;
  slot_t compared_slot, chosen_slot, assigned_slot;
  pair_t compared_pair, read_pair, write_pair;
  lengths_t [Candidates:0] compared;
  choice_t chosen, assigned;
  logic chosen_valid, chosen_ready, assigned_valid, assigned_ready, write;
  lengths_t lengths;
  first_codes_t first_codes;
  entry_t [1:0] entries;

  // Every book has a code for the outlier.
  always_comb for (int slot = 0; slot < Slots; slot++) has_book[slot] = plans_i[slot].book[0] != 0;
  assign book_busy_o = loading != 0;

  book_shelf u_shelf (
      .clk_i,
      .rst_ni,
      .plans_i,
      .load_slot_i(book_slot_i),
      .load_i(book_load_i),
      .loading_o(loading),
      .compare_i(compare),
      .compared_rows_i(compared_rows),
      .compared_slot_i(compared_slot),
      .compared_pair_i(compared_pair),
      .compared_o(compared),
      .book_i(assigned.book),
      .slot_i(assigned_slot),
      .pair_i(read_pair),
      .lengths_o(lengths),
      .first_codes_o(first_codes)
  );

  book_chooser #(
      .NumberBits(NumberBits)
  ) u_chooser (
      .clk_i,
      .rst_ni,
      .has_book_i(has_book),
      .histogram_i(histogram),
      .sample_i(sample),
      .in_valid_i(sample_valid),
      .in_ready_o(sample_ready),
      .loading_i(loading),
      .compare_o(compare),
      .compared_rows_o(compared_rows),
      .compared_slot_o(compared_slot),
      .compared_pair_o(compared_pair),
      .compared_i(compared),
      .choice_o(chosen),
      .slot_o(chosen_slot),
      .out_valid_o(chosen_valid),
      .out_ready_i(chosen_ready)
  );

  code_assigner #(
      .NumberBits(NumberBits)
  ) u_assigner (
      .clk_i,
      .rst_ni,
      .choice_i(chosen),
      .slot_i(chosen_slot),
      .in_valid_i(chosen_valid),
      .in_ready_o(chosen_ready),
      .slot_o(assigned_slot),
      .read_pair_o(read_pair),
      .lengths_i(lengths),
      .first_codes_i(first_codes),
      .write_o(write),
      .write_pair_o(write_pair),
      .entries_o(entries),
      .choice_o(assigned),
      .out_valid_o(assigned_valid),
      .out_ready_i(assigned_ready)
  );

  logic [CoderLanes-1:0][LongestWord-1:0] words;
  logic [CoderLanes-1:0][5:0] word_bits;
  logic [JoinedBits-1:0] joined;
  logic [8:0] joined_count;
  beat_tag_t words_tag, joined_tag;
  logic words_valid, words_ready, joined_valid, joined_ready;

  code_lookup #(
      .CoderLanes(CoderLanes),
      .NumberBits(NumberBits)
  ) u_lookup (
      .clk_i,
      .rst_ni,
      .write_i(write),
      .write_pair_i(write_pair),
      .entries_i(entries),
      .choice_i(assigned),
      .choice_valid_i(assigned_valid),
      .choice_ready_o(assigned_ready),
      .numbers_i(queued.numbers),
      .symbols_i(queued.symbols),
      .present_i(queued.present),
      .last_i(queued.last),
      .in_valid_i(queued_valid),
      .in_ready_o(queued_ready),
      .words_o(words),
      .bits_o(word_bits),
      .tag_o(words_tag),
      .out_valid_o(words_valid),
      .out_ready_i(words_ready)
  );

  word_joiner #(
      .CoderLanes(CoderLanes),
      .NumberBits(NumberBits)
  ) u_joiner (
      .clk_i,
      .rst_ni,
      .words_i(words),
      .bits_i(word_bits),
      .tag_i(words_tag),
      .in_valid_i(words_valid),
      .in_ready_o(words_ready),
      .string_o(joined),
      .bits_o(joined_count),
      .tag_o(joined_tag),
      .out_valid_o(joined_valid),
      .out_ready_i(joined_ready)
  );

  list_store #(
      .StringBits(JoinedBits)
  ) u_store (
      .clk_i,
      .rst_ni,
      .string_i(joined),
      .bits_i(joined_count),
      .tag_i(joined_tag),
      .in_valid_i(joined_valid),
      .in_ready_o(joined_ready),
      .out_o,
      .carries_o,
      .out_valid_o,
      .out_ready_i
  );

endmodule
