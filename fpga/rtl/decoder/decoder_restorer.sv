// Turns words into elements, in four steps.
module decoder_restorer
  import sluice_pkg::*;
(
    input  logic        clk_i,
    input  logic        step_i,
    input  logic        grid_i,
    input  logic        wide_i,
    input  logic        rotated_i,
    input  logic [10:0] exponent_i,
    input  logic        second_i,    // the upper half of the words makes this beat
    input  words_t      words_i,
    output words_t      elements_o
);

  logic [31:0] f32[Lanes];
  logic [63:0] f64[Lanes];

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    logic [31:0] bits_q[3];

    decoder_float u_float (
        .clk_i,
        .step_i,
        .exponent_i,
        .q_i  (second_i ? words_i[i|Lanes/2] : words_i[i]),
        .f32_o(f32[i]),
        .f64_o(f64[i])
    );

    always_ff @(posedge clk_i) begin
      if (step_i) begin
        bits_q[0] <= words_i[i];
        bits_q[1] <= bits_q[0];
        bits_q[2] <= bits_q[1];
        if (grid_i) elements_o[i] <= wide_i ? f64[i/2][i%2*32+:32] : f32[i];
        else elements_o[i] <= rotated_i ? {bits_q[2][0], bits_q[2][31:1]} : bits_q[2];
      end
    end
  end

endmodule
