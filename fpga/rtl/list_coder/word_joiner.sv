// Joins a beat's words into one string of bits, in a tree. Its nodes are narrower than the worst
// case, so a beat that would overflow one passes in parts, each the largest subtree that fits.
module word_joiner
  import list_coder_pkg::*;
#(
    parameter  int CoderLanes = 16,
    parameter  int NumberBits = 32,
    localparam int Levels = $clog2(CoderLanes),
    localparam int JoinedBits = joined_bits(NumberBits, Levels)
) (
    input  logic                                        clk_i,
    input  logic                                        rst_ni,
    input  logic      [CoderLanes-1:0][LongestWord-1:0] words_i,
    input  logic      [CoderLanes-1:0][            5:0] bits_i,
    input  beat_tag_t                                   tag_i,
    input  logic                                        in_valid_i,
    output logic                                        in_ready_o,
    output logic      [JoinedBits-1:0]                  string_o,
    output logic      [           8:0]                  bits_o,
    output beat_tag_t                                   tag_o,
    output logic                                        out_valid_o,
    input  logic                                        out_ready_i
);

  // For each level, a bit at the first lane of each subtree that fits.
  logic [CoderLanes-1:0] fits_q[Levels+1];

  // The beat that is passing.
  logic [CoderLanes-1:0][LongestWord-1:0] words_q;
  logic [CoderLanes-1:0][5:0] bits_q;
  beat_tag_t tag_q;
  logic valid_q, moves, whole;
  logic [CoderLanes-1:0] passed_q, passes, next_lane;

  assign next_lane = ~passed_q & {passed_q[CoderLanes-2:0], 1'b1};

  always_comb begin
    passes = '0;
    for (int level = Levels; level >= 0; level--) begin
      passes |= passes << (1 << level) | next_lane & fits_q[level];
    end
  end

  localparam int Stages = 2 * Levels;  // after the leaves

  logic [Stages:0] tree_valid_q;
  beat_tag_t [Stages:0] tree_tag_q;

  assign whole = passes[CoderLanes-1];
  assign moves = !out_valid_o || out_ready_i;
  assign in_ready_o = !valid_q || (moves && whole);

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      words_q <= words_i;
      bits_q <= bits_i;
      tag_q <= tag_i;
      valid_q <= in_valid_i;
      passed_q <= '0;
    end else if (moves) begin
      passed_q <= passed_q | passes;
    end
    if (moves) begin
      tree_valid_q <= {tree_valid_q[Stages-1:0], valid_q};
      tree_tag_q   <= {tree_tag_q[Stages-1:0], tag_q.choice, tag_q.last && whole};
    end
    if (!rst_ni) begin
      valid_q <= 1'b0;
      tree_valid_q <= '0;
    end
  end

  for (genvar level = 0; level <= Levels; level++) begin : g_level
    localparam int Width = joined_bits(NumberBits, level);
    localparam int CountBits = $clog2(Width + 1);

    logic [CoderLanes-1:0] fits_d;

    always_ff @(posedge clk_i) if (in_ready_o) fits_q[level] <= fits_d;

    for (genvar n = 0; n < CoderLanes >> level; n++) begin : g_node
      logic [5+level:0] sum;  // of the beat that comes in
      logic fits;
      logic [Width-1:0] string_q;
      logic [CountBits-1:0] count_q;

      assign fits_d[n<<level+:1<<level] = (1 << level)'(fits);

      if (level == 0) begin : g_leaf
        assign sum  = bits_i[n];
        assign fits = 1'b1;

        always_ff @(posedge clk_i) begin
          if (moves && !(passes[n] && bits_q[n] != 0)) {string_q, count_q} <= '0;
          else if (moves) {string_q, count_q} <= {words_q[n], bits_q[n]};
        end
      end else begin : g_join
        localparam int HalfWidth = joined_bits(NumberBits, level - 1);

        logic [HalfWidth-1:0] low_q;
        logic [Width-1:0] high;
        logic [CountBits-1:0] both_q;

        assign sum = {1'b0, g_level[level-1].g_node[2*n].sum}
            + {1'b0, g_level[level-1].g_node[2*n+1].sum};
        assign fits = g_level[level-1].g_node[2*n].fits && g_level[level-1].g_node[2*n+1].fits
            && sum <= (6 + level)'(Width);

        string_shifter #(
            .InBits(HalfWidth),
            .OutBits(Width),
            .ShiftBits($clog2(HalfWidth + 1))
        ) u_shifter (
            .clk_i,
            .enable_i(moves),
            .string_i(g_level[level-1].g_node[2*n+1].string_q),
            .shift_i (g_level[level-1].g_node[2*n].count_q),
            .string_o(high)
        );

        always_ff @(posedge clk_i) begin
          if (moves) begin
            low_q <= g_level[level-1].g_node[2*n].string_q;
            both_q <= CountBits'(g_level[level-1].g_node[2*n].count_q)
                + CountBits'(g_level[level-1].g_node[2*n+1].count_q);
            string_q <= Width'(low_q) | high;
            count_q <= both_q;
          end
        end
      end
    end
  end

  assign string_o = g_level[Levels].g_node[0].string_q;
  assign bits_o = 9'(g_level[Levels].g_node[0].count_q);
  assign tag_o = tree_tag_q[Stages];
  assign out_valid_o = tree_valid_q[Stages];

endmodule
