// Brings the escaped values of each beat to their lanes, in four steps, and checks their number.
module decoder_escapes
  import sluice_pkg::*;
  import decoder_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  ring_write_t write_i,
    input  logic        step_i,
    input  logic        wide_i,
    input  place_t      first_i,  // the places of the tile's values
    input  place_t      limit_i,
    input  token_t      token_i,
    output token_t      token_o,  // `escaped` is now of the beat's 32-bit lanes
    output words_t      values_o
);

  localparam int Steps = 4;

  token_t token;
  token_t tokens_q[Steps];
  logic [4:0] count_q;
  place_t place_q, after, limit_q;
  logic [3:0] ranks_d[Lanes], ranks_q[Lanes];
  words_t window;

  always_comb begin
    token = token_i;
    if (wide_i) begin
      for (int i = 0; i < Lanes; i++) begin
        token.escaped[i] = token_i.second ? token_i.escaped[8+i/2] : token_i.escaped[i/2];
      end
      // Escapes past the chunk's end.
      token.refused |= token_i.counted && token_i.tile_last && !token_i.second &&
          token_i.escaped[15:8] != 0;
    end
  end

  always_comb begin
    for (int i = 0; i < Lanes; i++) begin
      ranks_d[i] = 4'($countones(tokens_q[1].escaped & 16'((1 << i) - 1)));
      if (tokens_q[1].alike) ranks_d[i] = 4'(wide_i && i % 2 == 1);
    end
  end

  assign after   = place_q + place_t'({count_q, 1'b0});
  assign token_o = tokens_q[Steps-1];

  decoder_window #(.Size(32)) u_window (
      .clk_i, .write_i, .step_i, .place_i(place_q), .data_o(window)
  );

  always_ff @(posedge clk_i) begin
    if (step_i) begin
      tokens_q[0] <= token;
      for (int i = 1; i < Steps; i++) tokens_q[i] <= tokens_q[i-1];
      count_q <= token.alike ? '0 : 5'($countones(token.escaped));
      place_q <= token.tile_first ? first_i : after;
      if (token.tile_first) limit_q <= limit_i;
      if (tokens_q[0].counted && tokens_q[0].tile_last && after != limit_q) begin
        tokens_q[1].refused <= 1'b1;
      end
      ranks_q <= ranks_d;
    end
    if (!rst_ni) for (int i = 0; i < Steps; i++) tokens_q[i].valid <= 1'b0;
  end

  // A lane's rank is at most its number.
  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    localparam logic [3:0] Reach = 4'((1 << $clog2(i + 1)) - 1);
    always_ff @(posedge clk_i) if (step_i) values_o[i] <= window[4'(ranks_q[i]&Reach)];
  end

endmodule
