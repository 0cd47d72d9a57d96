// Holds a tile's groups back until its summary comes, and then gives each with the summary.
module tile_queue #(
    parameter type Item = logic,
    parameter type Summary = logic
) (
    input  logic   clk_i,
    input  logic   rst_ni,
    input  Item    in_i,
    input  logic   in_last_i,
    input  logic   in_valid_i,
    output logic   in_ready_o,
    // At any time after the tile's last group. There is always room, as no tile is without groups.
    input  Summary summary_i,
    input  logic   summary_valid_i,
    output Item    out_o,
    output logic   out_last_o,
    output Summary summary_o,
    output logic   out_valid_o,
    input  logic   out_ready_i
);

  logic item_valid, summary_valid, unused_room;

  assign out_valid_o = item_valid && summary_valid;

  fifo #(
      .T(logic [$bits(Item):0]),
      .Depth(tile_pkg::QueueDepth)
  ) u_items (
      .clk_i,
      .rst_ni,
      .in_i({in_last_i, in_i}),
      .in_valid_i,
      .in_ready_o,
      .out_o({out_last_o, out_o}),
      .out_valid_o(item_valid),
      .out_ready_i(out_valid_o && out_ready_i)
  );

  fifo #(
      .T(Summary),
      .Depth(tile_pkg::QueueDepth)
  ) u_summaries (
      .clk_i,
      .rst_ni,
      .in_i(summary_i),
      .in_valid_i(summary_valid_i),
      .in_ready_o(unused_room),
      .out_o(summary_o),
      .out_valid_o(summary_valid),
      .out_ready_i(out_valid_o && out_ready_i && out_last_o)
  );

endmodule
