// Puts a tile's heads, coded lists and escaped values in the order of the format.
module tile_joiner
  import sluice_pkg::*;
  import tile_pkg::*;
(
    input  logic             clk_i,
    input  logic             rst_ni,
    input  logic [Slots-1:0] wide_i,  // the slots whose elements have 8 bytes
    input  tile_t            tile_i,
    input  logic             tile_valid_i,
    output logic             tile_ready_o,
    input  coded_t           numbers_i,
    input  logic             numbers_valid_i,
    output logic             numbers_ready_o,
    input  coded_t           places_i,
    input  logic             places_valid_i,
    output logic             places_ready_o,
    input  value_t           value_i,
    input  logic             value_valid_i,
    output logic             value_ready_o,
    output code_t            out_o,
    output logic             out_valid_o,
    input  logic             out_ready_i
);

  // The parts that a tile can have; the last field comes first.
  typedef struct packed {
    logic listed_values;
    logic listed_places;
    logic listed_head;
    logic common_value;
    logic common_places;
    logic common_head;
    logic numbers;
    logic nonzero_places;
    logic head;
  } parts_t;

  survey_t survey;
  place_lists_t lists;
  parts_t parts, part_q, later, next;  // one bit in part_q and in next, or none at the tile's end
  logic in_places, has_common, has_listed;

  assign survey = tile_i.survey;
  assign lists = place_lists(survey.form, tile_i.common_edges, tile_i.listed_edges);
  assign has_common = lists[CommonPlaces];
  assign has_listed = lists[ListedPlaces];
  assign parts = {{3{has_listed}}, {3{has_common}}, survey.form != FormZero, lists[0], 1'b1};
  assign in_places = part_q.nonzero_places || part_q.common_places || part_q.listed_places;

  always_comb begin
    logic passed, found;
    passed = 1'b0;
    found  = 1'b0;
    for (int i = 0; i < $bits(parts_t); i++) begin
      later[i] = parts[i] && passed;
      next[i] = later[i] && !found;
      passed |= part_q[i];
      found |= later[i];
    end
  end

  // What is not a list.
  logic [71:0] field;
  logic [6:0] field_bytes;

  always_comb begin
    field = {8'b0, part_q.common_value ? survey.common : value_i};
    field_bytes = wide_i[survey.slot] ? 8 : 4;
    if (part_q.head) begin
      field[7:0] = {has_common || has_listed, survey.shift, survey.form};
      unique case (survey.form)
        FormGroups: {field_bytes, field[71:8]} = {7'd9, survey.groups};
        FormSparse: {field_bytes, field[71:8]} = {7'd3, 64'(survey.numbers)};
        default: {field_bytes, field[71:8]} = {7'd1, 64'b0};
      endcase
    end else if (part_q.common_head) begin
      field = 72'({tile_i.common_edges, has_listed, 15'd1});
      field_bytes = 4;
    end else if (part_q.listed_head) begin
      field = 72'({tile_i.listed_edges, 16'(tile_i.listed)});
      field_bytes = 4;
    end
  end

  coded_t coded;  // its `last` ends the part
  count_t values_q;  // counts from 1
  logic valid, moves, takes, carries, carries_q;

  always_comb begin
    if (part_q.numbers) begin
      coded = numbers_i;
      valid = numbers_valid_i;
    end else if (in_places) begin
      coded = places_i;
      valid = places_valid_i;
    end else begin
      coded.piece.data = beat_t'(field);
      coded.piece.bytes = field_bytes;
      coded.piece.last = !part_q.listed_values || values_q == tile_i.listed;
      coded.carries = 1'b0;
      valid = part_q.listed_values ? value_valid_i : tile_valid_i;
    end
  end

  assign moves = !out_valid_o || out_ready_i;
  assign takes = moves && valid;
  assign carries = carries_q || (coded.carries && coded.piece.last);
  assign numbers_ready_o = moves && part_q.numbers;
  assign places_ready_o = moves && in_places;
  assign value_ready_o = moves && part_q.listed_values;
  assign tile_ready_o = takes && coded.piece.last && later == '0;

  always_ff @(posedge clk_i) begin
    if (moves) begin
      out_o.piece <= coded.piece;
      out_o.piece.last <= coded.piece.last && later == '0;
      out_o.slot <= survey.slot;
      out_o.chunk_last <= survey.chunk_last;
      out_o.carries <= carries;
      out_o.listed <= tile_i.listed;
      out_valid_o <= valid;
    end
    if (takes) begin
      if (coded.piece.last) part_q <= next;
      if (part_q.listed_values) values_q <= values_q + 1'b1;
      carries_q <= carries;
    end
    if (tile_ready_o || !rst_ni) begin
      part_q <= '{head: 1'b1, default: 1'b0};
      values_q <= 1;
      carries_q <= 1'b0;
    end
    if (!rst_ni) out_valid_o <= 1'b0;
  end

endmodule
