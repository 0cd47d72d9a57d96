// Joins pieces of any length into the beats of a frame, and holds them until its size is known.
// The header's place stays free; the end of the longest frames wraps around into it.
module frame_buffer
  import sluice_pkg::*;
(
    input  logic                       clk_i,
    input  logic                       rst_ni,
    input  slot_t                      slot_i,
    input  logic  [               6:0] first_pair_i,    // pieces leave the bytes before it alone
    // Each piece follows the last. A frame ends with 64 zeros.
    input  logic                       append_i,
    input  logic  [              20:0] position_i,
    input  beat_t                      data_i,
    input  logic  [               6:0] bytes_i,
    // Or two bytes go before the first piece.
    input  logic                       patch_i,
    input  logic  [               6:0] patch_pair_i,
    input  logic  [              15:0] patch_value_i,
    input  logic                       read_i,
    input  logic  [$clog2(Slots)+11:0] read_address_i,
    output beat_t                      read_data_o
);

  localparam int Pairs = BeatBytes / 2;
  localparam int Beats = ChunkBytes / BeatBytes;

  beat_t memory_q[Slots*Beats];
  beat_t data_q, rotated, rotated_q, begun_q, later, write_data_q;
  logic [$clog2(Slots)+11:0] address_q[3];
  logic [Pairs-1:0] enables, enables_q[3];
  logic [15:0] patch_q[2];
  logic [5:0] offset_q[2];
  logic [1:0] appends_q, fills_q;
  logic [14:0] beat;
  logic fills;

  assign beat  = position_i[20:6];
  assign fills = 8'(position_i[5:0]) + 8'(bytes_i) >= 8'(BeatBytes);

  always_comb begin
    for (int pair = 0; pair < Pairs; pair++) begin
      if (patch_i) enables[pair] = patch_pair_i[4:0] == 5'(pair);
      else if (!append_i || !fills) enables[pair] = 1'b0;
      else if (beat < 15'(Beats)) enables[pair] = {beat, 5'(pair)} >= 20'(first_pair_i);
      else enables[pair] = beat == 15'(Beats) && pair < HeaderBytes / 2;
    end
  end

  assign rotated = beat_t'({data_q, data_q} << {offset_q[0], 3'b0} >> $bits(beat_t));
  assign later   = {$bits(beat_t) {1'b1}} << {offset_q[1], 3'b0};

  always_ff @(posedge clk_i) begin
    data_q <= data_i;
    rotated_q <= rotated;
    offset_q <= '{position_i[5:0], offset_q[0]};
    patch_q <= '{patch_value_i, patch_q[0]};
    enables_q <= '{enables, enables_q[0], enables_q[1]};
    address_q <= '{
            {slot_i, patch_i ? 12'(patch_pair_i[6:5]) : beat[11:0]},
            address_q[0],
            address_q[1]
        };
    appends_q <= {appends_q[0], append_i};
    fills_q <= {fills_q[0], fills};

    write_data_q <= appends_q[1] ? begun_q | (rotated_q & later) : {Pairs{patch_q[1]}};
    if (appends_q[1]) begun_q <= fills_q[1] ? rotated_q & ~later : begun_q | rotated_q;
    if (!rst_ni) begin
      appends_q <= '0;
      begun_q   <= '0;
    end
  end

  always_ff @(posedge clk_i) begin
    for (int pair = 0; pair < Pairs; pair++) begin
      if (enables_q[2][pair]) memory_q[address_q[2]][16*pair+:16] <= write_data_q[16*pair+:16];
    end
    if (read_i) read_data_o <= memory_q[read_address_i];
  end

endmodule
