// From groups of residuals to the bytes of `pack` tiles, as engine/pack/reference.cpp and
// escapes.cpp write them. Three tiles are worked on at once: one is stored until its shift is
// known, one is cut into slices, and one is written.
module pack_writer
  import sluice_pkg::*;
  import pack_pkg::*;
(
    input logic   clk_i,
    input logic   rst_ni,
    input plans_t plans_i,

    input  group_t in_i,
    input  logic   in_valid_i,
    output logic   in_ready_o,

    output code_t out_o,
    output logic  out_valid_o,
    input  logic  out_ready_i
);

  logic take, tile_written;
  logic [$clog2(Tiles):0] tiles_q;  // that are complete, and not yet written
  logic [5:0] group_q;
  logic [Slots-1:0][7:0] lags;
  logic [Slots-1:0] wide;
  logic unused_inputs;

  for (genvar i = 0; i < Slots; i++) begin : g_slot
    assign lags[i] = plans_i[i].lag;
    assign wide[i] = is_wide(plans_i[i].mapping);
  end

  assign unused_inputs = ^in_i.count;
  assign in_ready_o = int'(tiles_q) != Tiles;
  assign take = in_valid_i && in_ready_o;

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      {tiles_q, group_q} <= '0;
    end else begin
      tiles_q <= tiles_q + $bits(tiles_q)'(take && in_i.tile_last) - $bits(tiles_q)'(tile_written);
      if (take) group_q <= in_i.tile_last ? '0 : group_q + 1'b1;
    end
  end

  words_t zigzags;
  head_t  head;
  piece_t stream;
  logic zigzags_valid, head_valid, head_ready, stream_valid, stream_ready;

  pack_tile_buffer u_buffer (
      .clk_i,
      .rst_ni,
      .residuals_i(in_i.residuals),
      .lag_i(5'(lags[in_i.slot])),
      .group_i(group_q),
      .last_i(in_i.tile_last),
      .valid_i(take),
      .zigzags_o(zigzags),
      .zigzags_valid_o(zigzags_valid),
      .head_o(head),
      .head_valid_o(head_valid),
      .head_ready_i(head_ready)
  );

  pack_stream_writer u_stream (
      .clk_i,
      .rst_ni,
      .zigzags_i(zigzags),
      .zigzags_valid_i(zigzags_valid),
      .head_i(head),
      .head_valid_i(head_valid),
      .head_ready_o(head_ready),
      .out_o(stream),
      .out_valid_o(stream_valid),
      .out_ready_i(stream_ready)
  );

  escapes_t escapes;
  escaped_group_t escaped_group;
  logic [63:0] masks;
  logic [5:0] index;
  code_t section;
  logic escapes_valid, escapes_ready, read, section_valid, section_ready;

  pack_escape_store u_escape_store (
      .clk_i,
      .rst_ni,
      .in_i({in_i.values, in_i.escaped}),
      .group_i(group_q),
      .wide_i(wide[in_i.slot]),
      .slot_i(in_i.slot),
      .tile_last_i(in_i.tile_last),
      .chunk_last_i(in_i.chunk_last),
      .valid_i(take),
      .escapes_o(escapes),
      .escapes_valid_o(escapes_valid),
      .escapes_ready_i(escapes_ready),
      .read_i(read),
      .index_i(index),
      .masks_o(masks),
      .group_o(escaped_group)
  );

  pack_escape_writer u_escape_writer (
      .clk_i,
      .rst_ni,
      .escapes_i(escapes),
      .escapes_valid_i(escapes_valid),
      .escapes_ready_o(escapes_ready),
      .read_o(read),
      .index_o(index),
      .masks_i(masks),
      .group_i(escaped_group),
      .out_o(section),
      .out_valid_o(section_valid),
      .out_ready_i(section_ready)
  );

  // The section's first piece waits while the stream passes, and lends it the tile's other fields.
  // If it is also the last, the section is empty and the stream ends the tile.
  code_t code;
  logic in_section_q, code_valid, code_ready, pass;

  always_comb begin
    code = section;
    if (!in_section_q) begin
      code.piece = stream;
      code.piece.last = stream.last && section.piece.last;
    end
  end

  assign code_valid = section_valid && (in_section_q || stream_valid);
  assign pass = code_valid && code_ready;
  assign tile_written = pass && code.piece.last;
  assign stream_ready = pass && !in_section_q;
  assign section_ready = pass && (in_section_q || code.piece.last);

  always_ff @(posedge clk_i) begin
    if (!rst_ni || tile_written) in_section_q <= 1'b0;
    else if (stream_ready && stream.last) in_section_q <= 1'b1;
  end

  fifo #(
      .T(code_t),
      .Depth(QueueDepth)
  ) u_out (
      .clk_i,
      .rst_ni,
      .in_i(code),
      .in_valid_i(code_valid),
      .in_ready_o(code_ready),
      .out_o,
      .out_valid_o,
      .out_ready_i
  );

endmodule
