// Maps beats to groups of words, and finds the elements that escape. All steps move together.
module quantiser
  import sluice_pkg::*;
(
    input  logic                   clk_i,
    input  logic                   rst_ni,
    input  plans_t                 plans_i,
    input  logic                   move_i,
    input  input_t                 in_i,
    input  logic                   in_valid_i,
    output logic [Lanes-1:0][63:0] values_o,  // three steps ahead of their words
    output logic                   values_valid_o,
    output word_group_t            out_o,
    output logic                   out_valid_o
);

  localparam int LaneSteps = 3;
  localparam int Pairs = Lanes / 2;

  // What the lanes need of the plan.
  typedef struct packed {
    logic [3:0][63:0] fills;
    logic [63:0] too_large;
    logic [10:0] reach;
    logic rotate;
    logic coarse;
  } grid_t;

  // Travels beside a beat.
  typedef struct packed {
    group_place_t place;
    logic grid;
    logic exact;
    logic wide;
    logic second;  // of a group's two beats
    logic completes;  // its group
  } note_t;

  /* verilator lint_off UNUSEDSIGNAL */
  plan_t plan;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [11:0] beat_q, group;  // numbers within the chunk
  logic [15:0] last_element;
  words_t data_q;
  grid_t grid_d, grid_q;
  note_t note_d;
  note_t [LaneSteps:0] notes_q;
  logic [LaneSteps:0] valid_q;

  assign plan = plans_i[in_i.slot];

  always_comb begin
    note_d.grid = is_grid(plan.mapping);
    note_d.exact = plan.exact[0];
    note_d.wide = is_wide(plan.mapping);
    note_d.second = note_d.wide && beat_q[0];
    note_d.completes = !note_d.wide || note_d.second || in_i.last;
    group = beat_q >> note_d.wide;
    last_element = (note_d.wide ? plan.raw_bytes[18:3] : plan.raw_bytes[17:2]) - 1'b1;
    note_d.place.present = in_i.last ? {Lanes{1'b1}} >> ~last_element[3:0] : '1;
    note_d.place.count = group[11:6] == last_element[15:10] ? 11'(last_element[9:0]) + 1'b1 : 1024;
    note_d.place.slot = in_i.slot;
    note_d.place.tile_last = in_i.last || group[5:0] == '1;
    note_d.place.chunk_last = in_i.last;

    for (int i = 0; i < 4; i++) begin
      grid_d.fills[i] = note_d.wide ? plan.fills[i] : {2{plan.fills[i][31:0]}};
    end
    grid_d.too_large = note_d.wide ? plan.too_large : {2{plan.too_large[31:0]}};
    grid_d.reach = plan.exponent[10:0] + (note_d.wide ? 11'd1023 + 11'd30 : 11'd127 + 11'd30);
    grid_d.rotate = plan.mapping == MapBits32;
    grid_d.coarse = 8'(group[11:6]) < plan.coarse_tiles;
  end

  words_t words;
  logic [Lanes-1:0] special, off_grid, escaped;
  logic [LaneSteps:1][Lanes-1:0] special_q;

  // An f64 goes through the odd lane of its pair.
  for (genvar i = 0; i < Lanes; i++) begin : g_lanes
    quantiser_lane u_lane (
        .clk_i,
        .move_i,
        .high_i(data_q[i]),
        .low_i(data_q[i-i%2]),
        .wide_i(i % 2 == 1 && notes_q[0].wide),
        .grid_i(notes_q[0].grid),
        .rotate_i(grid_q.rotate),
        .coarse_i(grid_q.coarse),
        .reach_i(grid_q.reach),
        .word_o(words[i]),
        .off_grid_o(off_grid[i])
    );
  end

  for (genvar i = 0; i < Pairs; i++) begin : g_pairs
    special_values u_special (
        .halves_i(data_q[2*i+:2]),
        .wide_i(notes_q[0].wide),
        .too_large_i(grid_q.too_large),
        .fills_i(grid_q.fills),
        .keeps_bits_o(special[2*i+:2])
    );
  end

  logic [Lanes-1:0][63:0] extended;
  logic [Lanes-1:0][32:0] results, gathered;  // a word, below whether it escapes
  logic [Pairs-1:0][32:0] odd_results;
  group_place_t place_q;

  always_comb begin
    escaped = special_q[LaneSteps] | (notes_q[LaneSteps].exact ? off_grid : '0);
    for (int i = 0; i < Lanes; i++) results[i] = {escaped[i], words[i]};
    for (int i = 0; i < Pairs; i++) odd_results[i] = results[2*i+1];
    for (int i = 0; i < Lanes; i++) extended[i] = 64'(data_q[i]);
  end

  group_gatherer #(
      .Width(64)
  ) u_values (
      .clk_i,
      .take_i(move_i && valid_q[0]),
      .wide_i(notes_q[0].wide),
      .second_i(notes_q[0].second),
      .narrow_items_i(extended),
      .wide_items_i(data_q),
      .group_o(values_o)
  );

  group_gatherer #(
      .Width(33)
  ) u_words (
      .clk_i,
      .take_i(move_i && valid_q[LaneSteps]),
      .wide_i(notes_q[LaneSteps].wide),
      .second_i(notes_q[LaneSteps].second),
      .narrow_items_i(results),
      .wide_items_i(odd_results),
      .group_o(gathered)
  );

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      out_o.words[i]   = gathered[i][31:0];
      out_o.escaped[i] = gathered[i][32] && place_q.present[i];
    end
    out_o.place = place_q;
  end

  always_ff @(posedge clk_i) begin
    if (move_i) begin
      if (in_valid_i) beat_q <= in_i.last ? '0 : beat_q + 1'b1;
      data_q <= in_i.data;
      grid_q <= grid_d;
      notes_q <= {notes_q[LaneSteps-1:0], note_d};
      special_q <= {special_q[LaneSteps-1:1], notes_q[0].grid ? special : '0};
      place_q <= notes_q[LaneSteps].place;
      valid_q <= {valid_q[LaneSteps-1:0], in_valid_i};
      values_valid_o <= valid_q[0] && notes_q[0].completes;
      out_valid_o <= valid_q[LaneSteps] && notes_q[LaneSteps].completes;
    end
    if (!rst_ni) begin
      beat_q <= '0;
      valid_q <= '0;
      values_valid_o <= 1'b0;
      out_valid_o <= 1'b0;
    end
  end

endmodule
