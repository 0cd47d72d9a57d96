// Takes a tile's lists of places side by side, and gives them in turn without their empty groups.
module place_queue
  import tile_pkg::*;
(
    input  logic                     clk_i,
    input  logic                     rst_ni,
    input  places_t [PlaceLists-1:0] in_i,
    input  place_lists_t             lists_i,  // those that the tile has
    input  logic                     in_valid_i,
    output logic                     in_ready_o,
    output places_t                  out_o,
    output logic                     out_valid_o,
    input  logic                     out_ready_i
);

  places_t [PlaceLists-1:0] fronts;
  place_lists_t rooms, waiting, lists, done_q, left, current;
  logic takes, tile_room, tile_valid, list_ends;

  assign in_ready_o = &rooms && tile_room;
  assign takes = in_valid_i && in_ready_o;

  for (genvar k = 0; k < PlaceLists; k++) begin : gen_lists
    fifo #(
        .T(places_t),
        .Depth(QueueDepth)
    ) u_groups (
        .clk_i,
        .rst_ni,
        .in_i(in_i[k]),
        .in_valid_i(takes && lists_i[k] && (in_i[k].mask != '0 || in_i[k].head.last)),
        .in_ready_o(rooms[k]),
        .out_o(fronts[k]),
        .out_valid_o(waiting[k]),
        .out_ready_i(current[k] && out_ready_i)
    );
  end

  fifo #(
      .T(place_lists_t),
      .Depth(QueueDepth)
  ) u_tiles (
      .clk_i,
      .rst_ni,
      .in_i(lists_i),
      .in_valid_i(takes && in_i[0].index == '0 && lists_i != '0),
      .in_ready_o(tile_room),
      .out_o(lists),
      .out_valid_o(tile_valid),
      .out_ready_i(list_ends && left == current)
  );

  assign left = tile_valid ? lists & ~done_q : '0;
  assign current = left & -left;
  assign out_o = current[0] ? fronts[0] : current[1] ? fronts[1] : fronts[2];
  assign out_valid_o = (current & waiting) != '0;
  assign list_ends = out_valid_o && out_ready_i && out_o.head.last;

  always_ff @(posedge clk_i) begin
    if (list_ends) done_q <= left == current ? '0 : done_q | current;
    if (!rst_ni) done_q <= '0;
  end

endmodule
