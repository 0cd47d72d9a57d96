// Gives q * 2^exponent three steps later: as an f64, which is exact, and as an f32, rounded to
// nearest with ties to even. A header's limits on the exponent keep both normal and finite.
module decoder_float (
    input  logic        clk_i,
    input  logic        step_i,
    input  logic [10:0] exponent_i,
    input  logic [31:0] q_i,
    output logic [31:0] f32_o,
    output logic [63:0] f64_o
);

  logic [2:0] negative_q;
  logic [31:0] magnitude_q, coarse_d, coarse_q, normal_d, normal_q;
  logic [4:3] bytes_d, bytes_q;  // the leading zeros: whole bytes, and the rest
  logic [2:0] bits_d;
  logic [10:0] power_q;
  logic rounds_up;

  always_comb begin
    bytes_d[4] = magnitude_q[31:16] == 0;
    coarse_d = bytes_d[4] ? magnitude_q << 16 : magnitude_q;
    bytes_d[3] = coarse_d[31:24] == 0;
    if (bytes_d[3]) coarse_d = coarse_d << 8;
    bits_d = '0;
    for (int i = 0; i < 8; i++) if (coarse_q[24+i]) bits_d = 3'(7 - i);
    normal_d = coarse_q << bits_d;
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      negative_q <= {negative_q[1:0], q_i[31]};
      magnitude_q <= (q_i ^ {32{q_i[31]}}) + 32'(q_i[31]);
      coarse_q <= coarse_d;
      bytes_q <= bytes_d;
      normal_q <= normal_d;
      // With the bias of an f64. That of an f32 differs, in eight bits, only in the highest.
      power_q <= coarse_q[31:24] == 0 ? '0 : exponent_i + 11'd1054 - 11'({bytes_q, bits_d});
    end
  end

  assign rounds_up = normal_q[7] && (normal_q[8] || normal_q[6:0] != 0);
  assign f32_o = {negative_q[2], power_q[7] ^ normal_q[31], power_q[6:0], normal_q[30:8]} +
      32'(rounds_up);
  assign f64_o = {negative_q[2], power_q, normal_q[30:0], 21'b0};

endmodule
