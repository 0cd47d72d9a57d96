// Queues the groups that have escapes to list, and gives those values, one in a cycle.
module value_picker
  import tile_pkg::*;
(
    input  logic    clk_i,
    input  logic    rst_ni,
    input  listed_t in_i,
    input  logic    in_valid_i,
    output logic    in_ready_o,
    output value_t  out_o,
    output logic    out_valid_o,
    input  logic    out_ready_i
);

  listed_t group;
  mask_t done_q, left, rest;
  logic group_valid, moves;

  assign moves = !out_valid_o || out_ready_i;
  assign left  = group.mask & ~done_q;
  assign rest  = left & left - 1'b1;

  fifo #(
      .T(listed_t),
      .Depth(QueueDepth)
  ) u_groups (
      .clk_i,
      .rst_ni,
      .in_i,
      .in_valid_i(in_valid_i && in_i.mask != '0),
      .in_ready_o,
      .out_o(group),
      .out_valid_o(group_valid),
      .out_ready_i(moves && rest == '0)
  );

  always_ff @(posedge clk_i) begin
    if (moves) begin
      out_o <= group.values[first_lane(left)];
      out_valid_o <= group_valid;
      if (group_valid) done_q <= rest == '0 ? '0 : ~rest;
    end
    if (!rst_ni) begin
      out_valid_o <= 1'b0;
      done_q <= '0;
    end
  end

endmodule
