// Makes each packet a sound plan and exactly its values, so that no fault upstream can put the
// encoder out of step. It drops a packet with a wrong plan. It fills up or cuts one of the wrong
// length, and marks that as spoilt.
module packet_guard
  import sluice_pkg::*;
(
    input  logic  clk_i,
    input  logic  rst_ni,
    input  beat_t in_data_i,
    input  logic  in_last_i,
    input  logic  in_valid_i,
    output logic  in_ready_o,
    output logic  dropped_o,
    output beat_t out_data_o,
    output logic  out_first_o,
    output logic  out_last_o,
    output logic  out_spoilt_o,  // counts on the last beat
    output logic  out_valid_o,
    input  logic  out_ready_i
);

  typedef enum logic [1:0] {
    First,
    Passing,
    Filling,
    Skipping
  } state_e;

  state_e state_q;
  logic [12:0] left_q;
  /* verilator lint_off UNUSEDSIGNAL */
  plan_t plan;
  /* verilator lint_on UNUSEDSIGNAL */
  logic wide, sound_length, sound_step, sound_predictor, sound, skips;
  logic signed [15:0] exponent;

  assign plan = plan_t'(in_data_i);
  assign wide = is_wide(plan.mapping);
  assign exponent = plan.exponent;
  assign sound_length = plan.raw_bytes != 0 && plan.raw_bytes <= ChunkBytes &&
      plan.raw_bytes[1:0] == 0 && !(wide && plan.raw_bytes[2]);
  always_comb begin
    unique case (plan.mapping)
      MapInts, MapBits32: sound_step = exponent == 0 && plan.target_bytes == 0;
      MapGrid32: sound_step = exponent >= -126 && exponent <= 96;
      MapGrid64: sound_step = exponent >= -1022 && exponent <= 960;
      default: sound_step = 1'b0;
    endcase
    unique case (plan.codec)
      CodecPack:
      sound_predictor = plan.lag <= 16 && (plan.row == 0 || (plan.row >= 32 && plan.row <= 16384));
      CodecHuffman: sound_predictor = plan.lag == 0 && plan.row == 0;
      default: sound_predictor = 1'b0;
    endcase
    for (int k = 1; k < 4; k++) begin
      if (plan.distances[k-1] == 0 && plan.distances[k] != 0) sound_predictor = 1'b0;
    end
  end
  assign sound = sound_length && sound_step && sound_predictor && !in_last_i;

  assign skips = state_q == Skipping || (state_q == First && !sound);
  assign in_ready_o = state_q == Skipping || (state_q != Filling && out_ready_i);
  assign dropped_o = in_valid_i && in_ready_o && state_q == First && !sound;
  assign out_valid_o = state_q == Filling || (in_valid_i && !skips);
  assign out_data_o = state_q == Filling ? '0 : in_data_i;
  assign out_first_o = state_q == First;
  assign out_last_o = state_q != First && left_q == 1;
  assign out_spoilt_o = state_q == Filling || !in_last_i;

  always_ff @(posedge clk_i) begin
    if (skips) begin
      if (in_valid_i && in_ready_o) state_q <= in_last_i ? First : Skipping;
    end else if (out_valid_o && out_ready_i) begin
      left_q <= state_q == First ? 13'((plan.raw_bytes[18:0] + 19'd127) >> 6) : left_q - 1'b1;
      if (out_last_o) state_q <= state_q == Passing && !in_last_i ? Skipping : First;
      else if (state_q != Filling) state_q <= in_last_i ? Filling : Passing;
    end
    if (!rst_ni) state_q <= First;
  end

endmodule
