// Holds a tile's residuals until their shift is known, and then gives them shifted and zigzagged:
// always 64 groups, in consecutive cycles. The seeds wait in a queue, with the shift.
module pack_tile_buffer
  import sluice_pkg::*;
  import pack_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,

    input words_t     residuals_i,
    input logic [4:0] lag_i,
    input logic [5:0] group_i,
    input logic       last_i,
    input logic       valid_i,

    output words_t zigzags_o,
    output logic   zigzags_valid_o,

    output head_t head_o,
    output logic  head_valid_o,
    input  logic  head_ready_i
);

  typedef struct packed {
    logic [4:0] shift;
    logic [5:0] last_group;
  } stored_t;

  // Storing: take the seeds out, and gather the bits that any residual has.
  words_t residuals_q, leading_q, seeds_q;
  logic [31:0] any_d, any_q;
  logic [5:0] group_q, last_group_q;
  logic [4:0] lag_q, seed_count_q;
  logic valid_q, last_q, stored_q;
  bank_t write_bank_q;

  always_comb begin
    any_d = group_q == 0 ? '0 : any_q;
    for (int i = 0; i < Lanes; i++) any_d |= residuals_q[i];
  end

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < Lanes; i++) begin
      residuals_q[i] <= group_i == 0 && 5'(i) < lag_i ? '0 : residuals_i[i];
      leading_q[i] <= 5'(i) < lag_i ? residuals_i[i] : '0;
    end
    {group_q, last_q, lag_q} <= {group_i, last_i, lag_i};
    last_group_q <= group_q;
    if (valid_q) any_q <= any_d;
    if (valid_q && group_q == 0) begin
      seeds_q <= leading_q;
      seed_count_q <= leading_q == '0 ? '0 : lag_q;
    end
    valid_q  <= rst_ni && valid_i;
    stored_q <= rst_ni && valid_q && last_q;
    if (!rst_ni) write_bank_q <= '0;
    else if (valid_q && last_q) write_bank_q <= write_bank_q + 1'b1;
  end

  logic [4:0] shift;
  stored_t tile;
  logic tile_valid, unused_head_room, unused_tile_room;
  logic [5:0] read_group_q;
  bank_t read_bank_q;
  words_t residuals;

  assign shift = lowest_bit(any_q);

  fifo #(
      .T(head_t),
      .Depth(QueueDepth)
  ) u_heads (
      .clk_i,
      .rst_ni,
      .in_i({seeds_q, seed_count_q, shift}),
      .in_valid_i(stored_q),
      .in_ready_o(unused_head_room),
      .out_o(head_o),
      .out_valid_o(head_valid_o),
      .out_ready_i(head_ready_i)
  );

  fifo #(
      .T(stored_t),
      .Depth(QueueDepth)
  ) u_tiles (
      .clk_i,
      .rst_ni,
      .in_i({shift, last_group_q}),
      .in_valid_i(stored_q),
      .in_ready_o(unused_tile_room),
      .out_o(tile),
      .out_valid_o(tile_valid),
      .out_ready_i(&read_group_q)
  );

  ram #(
      .Width($bits(words_t)),
      .Depth(Tiles * Groups)
  ) u_residuals (
      .clk_i,
      .write_i(valid_q),
      .write_address_i({write_bank_q, group_q}),
      .data_i(residuals_q),
      .read_i(tile_valid),
      .read_address_i({read_bank_q, read_group_q}),
      .data_o(residuals)
  );

  // Reading. A zigzag is the sign below the magnitude (one less if negative), so only the magnitude
  // is shifted: by 16 in logic, and by the rest in multipliers, which cost no LUTs.
  logic [3:0] reading_q;
  logic inside_q;
  logic [4:0] shift_q;
  logic [15:0] scale_q;
  assign zigzags_valid_o = reading_q[3];

  always_ff @(posedge clk_i) begin
    if (!rst_ni) {read_bank_q, read_group_q} <= '0;
    else if (tile_valid) {read_bank_q, read_group_q} <= {read_bank_q, read_group_q} + 1'b1;
    reading_q <= rst_ni ? {reading_q[2:0], tile_valid} : '0;
    inside_q <= read_group_q <= tile.last_group;
    shift_q <= tile.shift;
    scale_q <= 16'h8000 >> shift_q[3:0];
  end

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    logic [30:0] magnitude, magnitude_q;
    logic [29:0] high_q;
    logic [15:0] low_q;
    logic [ 1:0] sign_q;

    assign magnitude = residuals[i][30:0] ^ {31{residuals[i][31]}};

    always_ff @(posedge clk_i) begin
      if (!inside_q) magnitude_q <= '0;
      else magnitude_q <= shift_q[4] ? magnitude >> 16 : magnitude;
      sign_q <= {sign_q[0], inside_q && residuals[i][31]};
      high_q <= 30'(magnitude_q[30:16]) * 30'(scale_q);
      low_q <= 16'(31'(magnitude_q[15:0]) * 31'(scale_q) >> 15);
      zigzags_o[i] <= {{high_q, 1'b0} | 31'(low_q), sign_q[1]};
    end
  end

endmodule
