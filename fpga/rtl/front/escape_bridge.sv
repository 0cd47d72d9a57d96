// Gives each escaped element the word before it. A run at a tile's start takes the word after it,
// so groups queue until that word has come; other tiles do not wait.
module escape_bridge
  import sluice_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  word_group_t in_i,
    input  logic        in_valid_i,
    output logic        in_ready_o,
    input  logic        move_i,      // the steps after the queue
    output word_group_t out_o,
    output logic        out_valid_o
);

  localparam int Block = 4;  // lanes are bridged within blocks first, to keep the paths short

  logic [Lanes-1:0] kept;
  logic [$clog2(Lanes)-1:0] first_lane;
  logic searching_q, found, enters, groups_ready, firsts_ready;

  always_comb begin
    kept = in_i.place.present & ~in_i.escaped;
    first_lane = '0;
    for (int i = Lanes - 1; i >= 0; i--) if (kept[i]) first_lane = 4'(i);
    found = searching_q && (kept != 0 || in_i.place.tile_last);
  end

  assign in_ready_o = groups_ready && firsts_ready;
  assign enters = in_valid_i && in_ready_o;

  word_group_t queued;
  logic [31:0] first;
  logic queued_valid, first_valid, tile_start_q, leaves;

  assign leaves = move_i && queued_valid && (first_valid || !tile_start_q);

  fifo #(
      .T(word_group_t),
      .Depth(4 * TileBeats)
  ) u_groups (
      .clk_i,
      .rst_ni,
      .in_i,
      .in_valid_i(enters),
      .in_ready_o(groups_ready),
      .out_o(queued),
      .out_valid_o(queued_valid),
      .out_ready_i(leaves)
  );

  // The first word of each tile that does not escape, or 0.
  fifo #(
      .T(logic [31:0]),
      .Depth(16)
  ) u_firsts (
      .clk_i,
      .rst_ni,
      .in_i(kept != 0 ? in_i.words[first_lane] : '0),
      .in_valid_i(enters && found),
      .in_ready_o(firsts_ready),
      .out_o(first),
      .out_valid_o(first_valid),
      .out_ready_i(leaves && tile_start_q)
  );

  word_group_t blocks_d, blocks_q, out_d;
  logic [Lanes-1:0] open_d, open_q;  // lanes that need a word from before their block
  logic [31:0] first_q, carried;
  logic blocks_valid_q, blocks_start_q;

  always_comb begin
    blocks_d = queued;
    open_d   = queued.escaped;
    for (int i = 1; i < Lanes; i++) begin
      if (i % Block != 0 && queued.escaped[i]) begin
        blocks_d.words[i] = blocks_d.words[i-1];
        open_d[i] = open_d[i-1];
      end
    end
  end

  always_comb begin
    out_d   = blocks_q;
    carried = blocks_start_q ? first_q : out_o.words[Lanes-1];
    for (int i = 0; i < Lanes; i++) begin
      if (open_q[i]) out_d.words[i] = carried;
      if (i % Block == Block - 1) carried = out_d.words[i];
    end
  end

  always_ff @(posedge clk_i) begin
    if (enters) searching_q <= in_i.place.tile_last || (searching_q && !found);
    if (leaves) tile_start_q <= queued.place.tile_last;
    if (move_i) begin
      blocks_q <= blocks_d;
      open_q <= open_d;
      first_q <= first;
      blocks_start_q <= tile_start_q;
      blocks_valid_q <= leaves;
      if (blocks_valid_q) out_o <= out_d;
      out_valid_o <= blocks_valid_q;
    end
    if (!rst_ni) begin
      searching_q <= 1'b1;
      tile_start_q <= 1'b1;
      blocks_valid_q <= 1'b0;
      out_valid_o <= 1'b0;
    end
  end

endmodule
