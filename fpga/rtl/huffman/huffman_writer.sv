// Writes the tiles of the huffman codec, as engine/huffman/tile_writer.cpp does.
//
// Each choice needs a whole tile, so a tile is passed over three times, while others are in the
// other passes. Residuals and places have a list coder each, and so cost no time of each other.
module huffman_writer
  import sluice_pkg::*;
  import tile_pkg::*;
(
    input  logic   clk_i,
    input  logic   rst_ni,
    input  plans_t plans_i,
    input  slot_t  book_slot_i,
    input  logic   book_load_i,
    output logic   book_busy_o,
    input  group_t in_i,
    input  logic   in_valid_i,
    output logic   in_ready_o,
    output code_t  out_o,
    output logic   out_valid_o,
    input  logic   out_ready_i
);

  // The first pass.
  surveyed_t group;
  survey_t   survey;
  logic group_last, group_valid, maker_ready, sorter_ready;

  tile_surveyor u_surveyor (
      .out_o(group),
      .out_last_o(group_last),
      .survey_o(survey),
      .out_valid_o(group_valid),
      .out_ready_i(maker_ready && sorter_ready),
      .*
  );

  // The second pass: residuals.
  words_t numbers;
  mask_t numbers_present;
  list_head_t numbers_head;
  coded_t coded_numbers;
  logic numbers_valid, numbers_ready, coded_numbers_valid, coded_numbers_ready, numbers_busy;

  number_maker u_number_maker (
      .clk_i,
      .rst_ni,
      .residuals_i(group.residuals),
      .used_i(group.used),
      .nonzero_i(group.nonzero),
      .form_i(survey.form),
      .shift_i(survey.shift),
      .head_i({survey.numbers, survey.slot, group_last}),
      .in_valid_i(group_valid && sorter_ready),
      .in_ready_o(maker_ready),
      .numbers_o(numbers),
      .present_o(numbers_present),
      .head_o(numbers_head),
      .out_valid_o(numbers_valid),
      .out_ready_i(numbers_ready)
  );

  queued_coder u_number_coder (
      .book_busy_o(numbers_busy),
      .numbers_i(numbers),
      .present_i(numbers_present),
      .head_i(numbers_head),
      .in_valid_i(numbers_valid),
      .in_ready_o(numbers_ready),
      .out_o(coded_numbers),
      .out_valid_o(coded_numbers_valid),
      .out_ready_i(coded_numbers_ready),
      .*
  );

  // The second and third pass: escapes and places.
  places_t [PlaceLists-1:0] sorted_places;
  listed_t sorted_values;
  tile_t sorted_tile;
  logic sorted_last, sorted_valid, sorted_ready, sorted_moves, place_room, value_room, tile_room;

  assign sorted_ready = place_room && value_room && tile_room;
  assign sorted_moves = sorted_valid && sorted_ready;

  escape_sorter u_sorter (
      .clk_i,
      .rst_ni,
      .values_i(group.values),
      .used_i(group.used),
      .nonzero_i(group.nonzero),
      .escaped_i(group.escaped),
      .index_i(group.index),
      .in_last_i(group_last),
      .survey_i(survey),
      .in_valid_i(group_valid && maker_ready),
      .in_ready_o(sorter_ready),
      .places_o(sorted_places),
      .listed_o(sorted_values),
      .tile_o(sorted_tile),
      .out_last_o(sorted_last),
      .out_valid_o(sorted_valid),
      .out_ready_i(sorted_ready)
  );

  places_t places;
  logic places_valid, places_ready;

  place_queue u_place_queue (
      .clk_i,
      .rst_ni,
      .in_i(sorted_places),
      .lists_i(place_lists(
          sorted_tile.survey.form, sorted_tile.common_edges, sorted_tile.listed_edges
      )),
      .in_valid_i(sorted_moves),
      .in_ready_o(place_room),
      .out_o(places),
      .out_valid_o(places_valid),
      .out_ready_i(places_ready)
  );

  logic [PlaceLanes-1:0][PlaceBits-1:0] gaps;
  logic [PlaceLanes-1:0] gaps_present;
  list_head_t gaps_head;
  coded_t coded_gaps;
  logic gaps_valid, gaps_ready, coded_gaps_valid, coded_gaps_ready, gaps_busy;

  gap_maker u_gap_maker (
      .clk_i,
      .rst_ni,
      .in_i(places),
      .in_valid_i(places_valid),
      .in_ready_o(places_ready),
      .gaps_o(gaps),
      .present_o(gaps_present),
      .head_o(gaps_head),
      .out_valid_o(gaps_valid),
      .out_ready_i(gaps_ready)
  );

  queued_coder #(
      .CoderLanes(PlaceLanes),
      .NumberBits(PlaceBits)
  ) u_gap_coder (
      .book_busy_o(gaps_busy),
      .numbers_i(gaps),
      .present_i(gaps_present),
      .head_i(gaps_head),
      .in_valid_i(gaps_valid),
      .in_ready_o(gaps_ready),
      .out_o(coded_gaps),
      .out_valid_o(coded_gaps_valid),
      .out_ready_i(coded_gaps_ready),
      .*
  );

  assign book_busy_o = numbers_busy || gaps_busy;

  value_t value;
  logic value_valid, value_ready;

  value_picker u_value_picker (
      .clk_i,
      .rst_ni,
      .in_i(sorted_values),
      .in_valid_i(sorted_moves),
      .in_ready_o(value_room),
      .out_o(value),
      .out_valid_o(value_valid),
      .out_ready_i(value_ready)
  );

  // The parts meet again.
  tile_t tile;
  logic tile_valid, tile_ready;
  logic [Slots-1:0] wide;

  fifo #(
      .T(tile_t),
      .Depth(QueueDepth)
  ) u_tiles (
      .clk_i,
      .rst_ni,
      .in_i(sorted_tile),
      .in_valid_i(sorted_moves && sorted_last),
      .in_ready_o(tile_room),
      .out_o(tile),
      .out_valid_o(tile_valid),
      .out_ready_i(tile_ready)
  );

  always_comb for (int s = 0; s < Slots; s++) wide[s] = is_wide(plans_i[s].mapping);

  tile_joiner u_joiner (
      .wide_i(wide),
      .tile_i(tile),
      .tile_valid_i(tile_valid),
      .tile_ready_o(tile_ready),
      .numbers_i(coded_numbers),
      .numbers_valid_i(coded_numbers_valid),
      .numbers_ready_o(coded_numbers_ready),
      .places_i(coded_gaps),
      .places_valid_i(coded_gaps_valid),
      .places_ready_o(coded_gaps_ready),
      .value_i(value),
      .value_valid_i(value_valid),
      .value_ready_o(value_ready),
      .*
  );

endmodule
