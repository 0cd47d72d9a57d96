// Adds to each word the one a row earlier, from a line buffer of whole groups.
module decoder_row_sum
  import sluice_pkg::*;
  import decoder_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        step_i,
    input  logic        clear_i,  // between frames
    input  logic [14:0] row_i,
    input  token_t      token_i,
    input  words_t      rises_i,
    output token_t      token_o,
    output words_t      words_o
);

  logic [12:0] group_q;
  logic [10:0] back;  // whole groups in a row
  logic takes;
  // The words above the next group lie in `newer` and in the group before that.
  words_t buffered, newer, older_q, above_q, sums;
  logic [2*Lanes-1:0][31:0] pair;

  assign back  = row_i[14:4];
  assign takes = step_i && token_i.valid && !token_i.second;

  always_comb begin
    for (int i = 0; i < Lanes; i++) sums[i] = rises_i[i] + above_q[i];
    if (back == 0 || group_q + 1'b1 < 13'(back)) newer = '0;
    else newer = back == 2 ? words_o : buffered;  // the shortest rows are too recent for the RAM
    pair = {newer, older_q};
    for (int k = 3; k >= 0; k--) if (row_i[k]) pair = pair << (32 << k);
  end

  ram #(
      .Width($bits(words_t)),
      .Depth(1024)
  ) u_line (
      .clk_i,
      .write_i(takes),
      .write_address_i(group_q[9:0]),
      .data_i(sums),
      .read_i(takes),
      .read_address_i(group_q[9:0] + 10'd2 - back[9:0]),
      .data_o(buffered)
  );

  always_ff @(posedge clk_i) begin
    if (step_i) token_o <= token_i;
    if (takes) begin
      words_o <= sums;
      above_q <= pair[2*Lanes-1:Lanes];
      older_q <= newer;
      group_q <= group_q + 1'b1;
    end
    if (clear_i) begin
      above_q <= '0;
      older_q <= '0;
      group_q <= '0;
    end
    if (!rst_ni) token_o.valid <= 1'b0;
  end

endmodule
