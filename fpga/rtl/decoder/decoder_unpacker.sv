// Goes through a tile, a beat of output each step, and gives each group's residuals and escape
// mask. It reads the four slices and the masks side by side.
module decoder_unpacker
  import sluice_pkg::*;
  import decoder_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  ring_write_t write_i,
    input  logic        step_i,
    input  logic        wide_i,
    input  tile_t       tile_i,
    input  logic        tile_valid_i,
    output logic        tile_ready_o,
    // Only the last tile is short, so these hold until a first beat has left all stages.
    output anchors_t    anchors_o,
    output token_t      token_o,
    output words_t      residuals_o
);

  localparam int Steps = 4;

  logic busy_q, first_q, second_q, alike_q, counted_q, last_q, refused_q;
  logic [13:0] left_q;
  logic [63:0] whole_q, mixed_q;
  place_t masks_q;
  logic [3:0][4:0] shifts_q;  // the tile's, and those of the first three steps
  logic [1:0] masked_q;
  logic load, next, ends, stray;
  token_t token;
  token_t tokens_q[Steps];
  logic [15:0] mask;
  logic [15:0][7:0] bytes[4];

  assign ends = left_q <= 14'(BeatBytes);
  assign tile_ready_o = step_i && (!busy_q || ends);
  assign load = tile_valid_i && tile_ready_o;
  assign next = step_i && busy_q && (second_q || !wide_i);
  assign stray = ends && counted_q && (whole_q[63:1] | mixed_q[63:1]) != 0;
  assign token = '{
          valid: busy_q,
          second: second_q,
          tile_first: first_q,
          tile_last: ends,
          last: ends && last_q,
          alike: alike_q,
          counted: counted_q,
          refused: refused_q || stray,
          bytes: ends ? left_q[6:0] : 7'(BeatBytes),
          escaped: {16{whole_q[0]}}
      };
  assign token_o = tokens_q[Steps-1];

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      busy_q <= busy_q && !ends;
      first_q <= 1'b0;
      second_q <= wide_i && !second_q;
      left_q <= left_q - 14'(BeatBytes);
      shifts_q[3:1] <= shifts_q[2:0];
      masked_q <= {masked_q[0], mixed_q[0]};
      tokens_q[0] <= token;
      for (int i = 1; i < Steps; i++) tokens_q[i] <= tokens_q[i-1];
      if (masked_q[1]) tokens_q[2].escaped <= mask;
    end
    if (next) begin
      whole_q <= whole_q >> 1;
      mixed_q <= mixed_q >> 1;
      masks_q <= masks_q + place_t'(mixed_q[0]);
    end
    if (load) begin
      {busy_q, first_q, second_q} <= 3'b110;
      {alike_q, counted_q} <= {tile_i.alike, tile_i.counted};
      {last_q, refused_q} <= {tile_i.last, tile_i.refused};
      {whole_q, mixed_q, masks_q} <= {tile_i.whole, tile_i.mixed, tile_i.masks};
      left_q <= tile_i.bytes;
      shifts_q[0] <= tile_i.shift;
      anchors_o <= tile_i.anchors;
    end
    if (!rst_ni) begin
      busy_q <= 1'b0;
      for (int i = 0; i < Steps; i++) tokens_q[i].valid <= 1'b0;
    end
  end

  decoder_window #(.Size(1)) u_masks (.clk_i, .write_i, .step_i, .place_i(masks_q), .data_o(mask));

  for (genvar k = 0; k < 4; k++) begin : g_slice
    decoder_slice_reader u_reader (
        .clk_i,
        .write_i,
        .step_i,
        .layout_i(tile_i.slices[k]),
        .load_i  (load),
        .next_i  (next),
        .bytes_o (bytes[k])
    );
  end

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    logic [31:0] zigzag, unshifted_q;
    assign zigzag = {bytes[3][i], bytes[2][i], bytes[1][i], bytes[0][i]};
    always_ff @(posedge clk_i) begin
      if (step_i) begin
        unshifted_q <= (zigzag >> 1) ^ {32{zigzag[0]}};
        residuals_o[i] <= unshifted_q << shifts_q[3];
      end
    end
  end

endmodule
