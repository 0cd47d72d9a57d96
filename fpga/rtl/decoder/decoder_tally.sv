// Adds up 64 numbers in two cycles.
module decoder_tally #(
    parameter int Bits = 1
) (
    input  logic                  clk_i,
    input  logic [63:0][Bits-1:0] numbers_i,
    output logic [Bits+5:0]       sum_o
);

  logic [Bits+2:0] parts_d[8], parts_q[8];
  logic [Bits+5:0] sum_d;

  always_comb begin
    sum_d = '0;
    for (int part = 0; part < 8; part++) begin
      parts_d[part] = '0;
      for (int i = 0; i < 8; i++) parts_d[part] += (Bits + 3)'(numbers_i[8*part+i]);
      sum_d += (Bits + 6)'(parts_q[part]);
    end
  end

  always_ff @(posedge clk_i) begin
    parts_q <= parts_d;
    sum_o   <= sum_d;
  end

endmodule
