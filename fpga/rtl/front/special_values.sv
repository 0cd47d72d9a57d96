// Tells which of two f32 keep their bits, as engine/special_values.h does. One f64 uses the same
// comparators, and its answer is that of the high half.
module special_values (
    input  logic [1:0][31:0]      halves_i,
    input  logic                  wide_i,
    input  logic [1:0][31:0]      too_large_i,  // an f32 stands in both halves, here and in fills
    input  logic [3:0][1:0][31:0] fills_i,
    output logic [1:0]            keeps_bits_o
);

  logic [31:0] low, high;
  logic [1:0] too_large, fill, subnormal;  // -0 counts as subnormal

  assign {high, low} = halves_i;

  always_comb begin
    too_large[0] = {wide_i && low[31], low[30:0]} >= too_large_i[0];
    too_large[1] = {1'b0, high[30:0], !wide_i || too_large[0]} >= {too_large_i[1], 1'b1};
    fill = '0;
    for (int i = 0; i < 4; i++) begin
      fill[0] |= low == fills_i[i][0];
      fill[1] |= high == fills_i[i][1] && (!wide_i || low == fills_i[i][0]);
    end
    subnormal[0] = low[30:23] == 0 && low != 0;
    subnormal[1] = wide_i ? high[30:20] == 0 && halves_i != 0 : high[30:23] == 0 && high != 0;
    keeps_bits_o = too_large | fill | subnormal;
  end

endmodule
