// Undoes the lag: four steps of a prefix sum within each group, and one that adds the group before.
module decoder_lag_sum
  import sluice_pkg::*;
  import decoder_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  logic       step_i,
    input  logic [4:0] lag_i,
    input  words_t     seeds_i,
    input  token_t     token_i,
    input  words_t     residuals_i,
    output token_t     token_o,
    output words_t     rises_o
);

  localparam int Levels = 4;

  token_t tokens_q[Levels];
  token_t token;
  words_t sums[Levels+1];
  words_t earlier;

  assign sums[0] = residuals_i;
  assign token = tokens_q[Levels-1];
  // The seeds stand in for the group before a tile's first.
  assign earlier = token.tile_first ? seeds_i : rises_o;

  for (genvar level = 0; level < Levels; level++) begin : g_level
    words_t sums_q;
    assign sums[level+1] = sums_q;
    for (genvar i = 0; i < Lanes; i++) begin : g_lane
      logic [31:0] addend;
      always_comb begin
        addend = '0;
        for (int lag = 1; lag <= i >> level; lag++) begin
          if (lag_i == 5'(lag)) addend = sums[level][i-(lag<<level)];
        end
      end
      always_ff @(posedge clk_i) if (step_i) sums_q[i] <= sums[level][i] + addend;
    end
  end

  // For each lag, the last lane of the group before that is a multiple of the lag away.
  function automatic logic [Lanes-1:0][3:0] sources_of(int lane);
    for (int lag = 1; lag <= Lanes; lag++) sources_of[lag%Lanes] = 4'(Lanes - lag + lane % lag);
  endfunction

  for (genvar i = 0; i < Lanes; i++) begin : g_carry
    localparam logic [Lanes-1:0][3:0] Sources = sources_of(i);
    logic [3:0] source_q;
    always_ff @(posedge clk_i) begin
      source_q <= Sources[lag_i[3:0]];
      if (step_i && token.valid && !token.second) begin
        rises_o[i] <= sums[Levels][i] + (lag_i == 0 ? '0 : earlier[source_q]);
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      tokens_q[0] <= token_i;
      for (int i = 1; i < Levels; i++) tokens_q[i] <= tokens_q[i-1];
      token_o <= token;
    end
    if (!rst_ni) begin
      for (int i = 0; i < Levels; i++) tokens_q[i].valid <= 1'b0;
      token_o.valid <= 1'b0;
    end
  end

endmodule
