// Turns masks into the gaps between their bits, up to PlaceLanes of one group in a cycle.
module gap_maker
  import sluice_pkg::*;
  import tile_pkg::*;
(
    input  logic                                       clk_i,
    input  logic                                       rst_ni,
    input  places_t                                    in_i,
    input  logic                                       in_valid_i,
    output logic                                       in_ready_o,
    output logic       [PlaceLanes-1:0][PlaceBits-1:0] gaps_o,
    output logic       [PlaceLanes-1:0]                present_o,
    output list_head_t                                 head_o,
    output logic                                       out_valid_o,
    input  logic                                       out_ready_i
);

  localparam int RankBits = $clog2(PlaceLanes);
  typedef logic [PlaceBits-1:0] place_t;

  logic moves;
  assign moves = !out_valid_o || out_ready_i;

  // Stage 1: a bit's rank among the mask's bits says in which beat it goes, and in which lane.
  places_t group_q;
  lane_t [Lanes-1:0] ranks_q;
  logic [$bits(lane_t)-RankBits-1:0] beat_q;
  logic ranked_q, more;
  mask_t now;

  always_comb begin
    more = 1'b0;
    for (int i = 0; i < Lanes; i++) begin
      now[i] = group_q.mask[i] && ranks_q[i][$bits(lane_t)-1:RankBits] == beat_q;
      more |= group_q.mask[i] && ranks_q[i][$bits(lane_t)-1:RankBits] > beat_q;
    end
  end

  assign in_ready_o = moves && !(ranked_q && more);

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      group_q <= in_i;
      for (int i = 0; i < Lanes; i++) ranks_q[i] <= lane_t'(ones(in_i.mask & ~('1 << i)));
      beat_q   <= '0;
      ranked_q <= in_valid_i;
    end else if (moves) begin
      beat_q <= beat_q + 1'b1;
    end
    if (!rst_ni) ranked_q <= 1'b0;
  end

  // Stage 2: the positions in the group, from the first lane on.
  lane_t [PlaceLanes-1:0] positions, positions_q;
  logic [PlaceLanes-1:0] present, present_q;
  lane_t final_position, final_position_q;
  index_t index_q;
  list_head_t head_q;
  logic placed_q;

  always_comb begin
    positions = '0;
    present = '0;
    final_position = '0;
    for (int i = 0; i < Lanes; i++) begin
      if (now[i]) final_position = lane_t'(i);
      for (int k = 0; k < PlaceLanes && k <= i; k++) begin
        if (now[i] && ranks_q[i][RankBits-1:0] == RankBits'(k)) begin
          positions[k] |= lane_t'(i);
          present[k] = 1'b1;
        end
      end
    end
  end

  // Stage 3: the gaps. Only the first reaches back into another beat.
  place_t previous_q;

  always_ff @(posedge clk_i) begin
    if (moves) begin
      positions_q <= positions;
      present_q <= present;
      final_position_q <= final_position;
      index_q <= group_q.index;
      head_q <= group_q.head;
      head_q.last <= group_q.head.last && !more;
      placed_q <= ranked_q;

      gaps_o[0] <= place_t'({index_q, positions_q[0]}) - previous_q;
      for (int k = 1; k < PlaceLanes; k++) begin
        gaps_o[k] <= place_t'(lane_t'(positions_q[k] - positions_q[k-1]));
      end
      present_o <= present_q;
      head_o <= head_q;
      out_valid_o <= placed_q;
      if (placed_q) previous_q <= head_q.last ? '1 : place_t'({index_q, final_position_q});
    end
    if (!rst_ni) begin
      placed_q <= 1'b0;
      out_valid_o <= 1'b0;
      previous_q <= '1;
    end
  end

endmodule
