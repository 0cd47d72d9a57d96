// The second pass over a tile's escapes parts those equal to the common one from the others, and
// decides on the sections. The third gives each group's places and listed values accordingly.
module escape_sorter
  import sluice_pkg::*;
  import tile_pkg::*;
(
    input  logic                     clk_i,
    input  logic                     rst_ni,
    input  values_t                  values_i,
    input  mask_t                    used_i,
    input  mask_t                    nonzero_i,
    input  mask_t                    escaped_i,
    input  index_t                   index_i,
    input  logic                     in_last_i,
    input  survey_t                  survey_i,
    input  logic                     in_valid_i,
    output logic                     in_ready_o,
    output places_t [PlaceLists-1:0] places_o,
    output listed_t                  listed_o,
    output tile_t                    tile_o,
    output logic                     out_last_o,
    output logic                     out_valid_o,
    input  logic                     out_ready_i
);

  localparam count_t MostListedAlike = 4;  // as in engine/huffman/choices.h
  localparam int Common = 0, Others = 1, All = 2, Kinds = 3;

  typedef struct packed {
    values_t values;
    mask_t used;
    mask_t nonzero;
    mask_t escaped;
    mask_t alike;
    index_t index;
  } sorted_t;

  // Where runs start, and the places after their ends.
  function automatic mask_t edges_of(mask_t mask, logic open, mask_t used);
    return (mask ^ {mask[Lanes-2:0], open}) & used;
  endfunction

  // Stage 1: compare.
  sorted_t group;
  logic seen_q, seen_last_q, seen_first_q;
  mask_t seen_used_q, seen_alike_q, seen_escaped_q;
  survey_t seen_survey_q;

  always_comb begin
    group.values = values_i;
    group.used = used_i;
    group.nonzero = nonzero_i;
    group.escaped = escaped_i;
    group.index = index_i;
    for (int i = 0; i < Lanes; i++) group.alike[i] = escaped_i[i] && values_i[i] == survey_i.common;
  end

  always_ff @(posedge clk_i) begin
    seen_q <= rst_ni && in_valid_i && in_ready_o;
    seen_first_q <= index_i == '0;
    seen_last_q <= in_last_i;
    seen_used_q <= used_i;
    seen_alike_q <= group.alike;
    seen_escaped_q <= escaped_i;
    seen_survey_q <= survey_i;
  end

  // Stage 2: count the escapes of each kind, and their edges.
  mask_t [Kinds-1:0] kinds;
  logic [Kinds-1:0] open_q;
  count_t [Kinds-1:0] edges_q;
  count_t [Others:Common] counts_q;
  survey_t survey_q;
  logic summed_q;

  assign kinds = {seen_escaped_q, seen_escaped_q & ~seen_alike_q, seen_alike_q};

  always_ff @(posedge clk_i) begin
    if (seen_q) begin
      for (int k = 0; k < Kinds; k++) begin
        open_q[k] <= kinds[k][Lanes-1];
        edges_q[k] <= (seen_first_q ? '0 : edges_q[k]) +
            count_t'(ones(edges_of(kinds[k], !seen_first_q && open_q[k], seen_used_q)));
      end
      for (int k = Common; k <= Others; k++) begin
        counts_q[k] <= (seen_first_q ? '0 : counts_q[k]) + count_t'(ones(kinds[k]));
      end
      survey_q <= seen_survey_q;
    end
    summed_q <= rst_ni && seen_q && seen_last_q;
  end

  // Stage 3: decide.
  tile_t tile;
  logic  apart;

  assign apart = counts_q[Others] == '0 || counts_q[Common] > MostListedAlike;
  assign tile = '{
          survey: survey_q,
          common_edges: apart ? edges_q[Common] : '0,
          listed_edges: apart ? edges_q[Others] : edges_q[All],
          listed: counts_q[Others] + (apart ? '0 : counts_q[Common])
      };

  sorted_t sorted;

  tile_queue #(
      .Item(sorted_t),
      .Summary(tile_t)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_i(group),
      .in_last_i,
      .in_valid_i,
      .in_ready_o,
      .summary_i(tile),
      .summary_valid_i(summed_q),
      .out_o(sorted),
      .out_last_o,
      .summary_o(tile_o),
      .out_valid_o,
      .out_ready_i
  );

  // The third pass.
  logic common_open_q, listed_open_q;

  assign listed_o.values = sorted.values;
  assign listed_o.mask = sorted.escaped & ~(tile_o.common_edges != '0 ? sorted.alike : '0);

  always_comb begin
    for (int k = 0; k < PlaceLists; k++) begin
      places_o[k].index = sorted.index;
      places_o[k].head.slot = tile_o.survey.slot;
      places_o[k].head.last = out_last_o;
    end
    places_o[NonzeroPlaces].mask = sorted.nonzero;
    places_o[NonzeroPlaces].head.count = tile_o.survey.numbers;
    places_o[CommonPlaces].mask = edges_of(sorted.alike, common_open_q, sorted.used);
    places_o[CommonPlaces].head.count = tile_o.common_edges;
    places_o[ListedPlaces].mask = edges_of(listed_o.mask, listed_open_q, sorted.used);
    places_o[ListedPlaces].head.count = tile_o.listed_edges;
  end

  always_ff @(posedge clk_i) begin
    if (out_valid_o && out_ready_i) begin
      common_open_q <= !out_last_o && sorted.alike[Lanes-1];
      listed_open_q <= !out_last_o && listed_o.mask[Lanes-1];
    end
    if (!rst_ni) begin
      common_open_q <= 1'b0;
      listed_open_q <= 1'b0;
    end
  end

endmodule
