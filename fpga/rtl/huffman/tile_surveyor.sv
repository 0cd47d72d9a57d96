// The first pass over a tile: finds its shift, its form and the escape to compare the others with.
module tile_surveyor
  import sluice_pkg::*;
  import tile_pkg::*;
(
    input  logic      clk_i,
    input  logic      rst_ni,
    input  group_t    in_i,
    input  logic      in_valid_i,
    output logic      in_ready_o,
    output surveyed_t out_o,
    output logic      out_last_o,
    output survey_t   survey_o,
    output logic      out_valid_o,
    input  logic      out_ready_i
);

  // How good a reason there is to take an escape for the common one. The first of the best wins.
  typedef enum logic [1:0] {
    NoEscape,
    Single,
    Pair
  } reason_e;

  typedef struct packed {
    count_t count;
    slot_t  slot;
    logic   chunk_last;
  } origin_t;

  // Stage 1: each group by itself.
  surveyed_t group;
  index_t index_q;
  logic takes, straddles, last_escaped_q;
  logic [31:0] bits;
  mask_t pairs;

  assign takes = in_valid_i && in_ready_o;
  assign pairs = in_i.escaped & in_i.escaped >> 1;
  // The CPU looks for pairs within 64 elements at a time.
  assign straddles = index_q[1:0] != '0 && last_escaped_q && in_i.escaped[0];

  always_comb begin
    group.residuals = in_i.residuals;
    group.values = in_i.values;
    group.escaped = in_i.escaped;
    group.index = index_q;
    group.used = in_i.tile_last && in_i.count[3:0] != '0 ? ~('1 << in_i.count[3:0]) : '1;
    bits = '0;
    for (int i = 0; i < Lanes; i++) begin
      group.nonzero[i] = in_i.residuals[i] != '0;
      bits |= in_i.residuals[i];
    end
  end

  logic seen_q, seen_last_q, seen_straddles_q;
  index_t seen_index_q;
  origin_t seen_origin_q;
  mask_t seen_nonzero_q;
  logic [31:0] seen_bits_q;
  reason_e seen_reason_q;
  values_t seen_values_q;
  lane_t seen_lane_q;

  always_ff @(posedge clk_i) begin
    if (takes) begin
      index_q <= in_i.tile_last ? '0 : index_q + 1'b1;
      last_escaped_q <= in_i.escaped[Lanes-1];
    end
    seen_q <= takes;
    seen_last_q <= in_i.tile_last;
    seen_index_q <= index_q;
    seen_origin_q <= '{count: in_i.count, slot: in_i.slot, chunk_last: in_i.chunk_last};
    seen_nonzero_q <= group.nonzero;
    seen_bits_q <= bits;
    seen_reason_q <= straddles || pairs != '0 ? Pair : in_i.escaped != '0 ? Single : NoEscape;
    seen_values_q <= in_i.values;
    seen_straddles_q <= straddles;
    seen_lane_q <= pairs != '0 ? first_lane(pairs) : first_lane(in_i.escaped);
    if (!rst_ni) begin
      index_q <= '0;
      seen_q  <= 1'b0;
    end
  end

  // Stage 2: the sums over the tile.
  logic starts, any, summed_q;
  origin_t origin_q;
  count_t nonzeros_q;
  logic [6:0] group_count_q;
  logic [TileBeats-1:0] groups_q;
  logic [31:0] bits_q;
  reason_e reason_q;
  value_t common_q, last_value_q;

  assign starts = seen_index_q == '0;
  assign any = seen_nonzero_q != '0;

  always_ff @(posedge clk_i) begin
    if (seen_q) begin
      origin_q <= seen_origin_q;
      last_value_q <= seen_values_q[Lanes-1];
      nonzeros_q <= (starts ? '0 : nonzeros_q) + count_t'(ones(seen_nonzero_q));
      group_count_q <= (starts ? '0 : group_count_q) + 7'(any);
      groups_q <= (starts ? '0 : groups_q) | TileBeats'(any) << seen_index_q;
      bits_q <= (starts ? '0 : bits_q) | seen_bits_q;
      if (starts || seen_reason_q > reason_q) begin
        reason_q <= seen_reason_q;
        common_q <= seen_straddles_q ? last_value_q : seen_values_q[seen_lane_q];
      end
    end
    summed_q <= rst_ni && seen_q && seen_last_q;
  end

  // Stage 3: the choices, as form_for() makes them in engine/huffman/choices.h.
  survey_t survey;
  count_t  grouped;

  assign grouped = {group_count_q, 4'b0};

  always_comb begin
    survey.groups = groups_q;
    survey.common = common_q;
    survey.slot = origin_q.slot;
    survey.chunk_last = origin_q.chunk_last;
    survey.shift = '0;
    for (int i = 31; i >= 0; i--) if (bits_q[i]) survey.shift = 5'(i);
    if (nonzeros_q == '0) begin
      survey.form = FormZero;
      survey.numbers = '0;
    end else if (nonzeros_q < (grouped >> 2) + (grouped >> 3) && origin_q.count > 64) begin
      survey.form = FormSparse;
      survey.numbers = nonzeros_q;
    end else if (grouped + 11'd64 < origin_q.count) begin
      survey.form = FormGroups;
      survey.numbers = grouped;
    end else begin
      survey.form = FormDense;
      survey.numbers = origin_q.count;
    end
  end

  tile_queue #(
      .Item(surveyed_t),
      .Summary(survey_t)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_i(group),
      .in_last_i(in_i.tile_last),
      .in_valid_i,
      .in_ready_o,
      .summary_i(survey),
      .summary_valid_i(summed_q),
      .out_o,
      .out_last_o,
      .summary_o(survey_o),
      .out_valid_o,
      .out_ready_i
  );

endmodule
