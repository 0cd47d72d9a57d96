// Takes from each word the one at a distance before it, or 0 where there is none.
//
// Each lane has its own line buffer, which is read a step after it is written, so short distances
// need no path of their own. Words turn by up to 3 lanes on the way in, and by a multiple of 4 on
// the way out: with the buffer between them, each turn is mapped to one LUT a bit.
module line_difference
  import sluice_pkg::*;
(
    input  logic        clk_i,
    input  logic        rst_ni,
    input  logic        move_i,
    input  logic [15:0] distance_i,  // for the group at in_i; 0 leaves it as it is
    input  logic        per_tile_i,  // look back only to the tile's start, not the chunk's
    input  word_group_t in_i,
    input  logic        in_valid_i,
    output word_group_t out_o,       // words past the chunk's end are 0
    output logic        out_valid_o
);

  localparam int Depth = ChunkBytes / BeatBytes;
  localparam int Bits = $clog2(Depth);

  logic [Bits-1:0] position_q;  // of the group at in_i
  logic [Bits:0] near_d, near_q, far_q;  // the two groups that it needs; negative if there is none
  logic [Lanes-1:0] takes_far_q, known_d, known_q;
  logic used_q, written_valid_q, read_valid_q, ends;
  word_group_t written_q, read_q, out_d;
  words_t turned, stored, earlier;
  logic [1:0] written_turn_q, read_turn_q;

  assign near_d = {1'b0, position_q} - {1'b0, distance_i[15:4]};
  assign ends   = per_tile_i ? in_i.place.tile_last : in_i.place.chunk_last;

  always_comb begin
    turned = in_i.words;
    if (distance_i[0]) turned = {turned[14:0], turned[15]};
    if (distance_i[1]) turned = {turned[13:0], turned[15:14]};
  end

  for (genvar i = 0; i < Lanes; i++) begin : g_lanes
    logic reads_far;

    assign reads_far  = takes_far_q[4'(i)+{written_turn_q, 2'b0}];
    assign known_d[i] = used_q && !(takes_far_q[i] ? far_q[Bits] : near_q[Bits]);

    ram #(
        .Width(32),
        .Depth(Depth)
    ) u_line (
        .clk_i,
        .write_i(move_i && in_valid_i),
        .write_address_i(position_q),
        .data_i(turned[i]),
        .read_i(move_i),
        .read_address_i(reads_far ? far_q[Bits-1:0] : near_q[Bits-1:0]),
        .data_o(stored[i])
    );
  end

  always_comb begin
    earlier = stored;
    if (read_turn_q[0]) earlier = {earlier[11:0], earlier[15:12]};
    if (read_turn_q[1]) earlier = {earlier[7:0], earlier[15:8]};
    out_d = read_q;
    for (int i = 0; i < Lanes; i++) begin
      out_d.words[i] -= known_q[i] ? earlier[i] : '0;
      if (!read_q.place.present[i]) out_d.words[i] = '0;
    end
  end

  always_ff @(posedge clk_i) begin
    if (move_i) begin
      if (in_valid_i) position_q <= ends ? '0 : position_q + 1'b1;
      near_q <= near_d;
      far_q <= near_d - 1'b1;
      takes_far_q <= ~({Lanes{1'b1}} << distance_i[3:0]);
      used_q <= distance_i != 0;
      known_q <= known_d;
      {read_turn_q, written_turn_q} <= {written_turn_q, distance_i[3:2]};
      written_q <= in_i;
      read_q <= written_q;
      out_o <= out_d;
      {out_valid_o, read_valid_q, written_valid_q} <= {read_valid_q, written_valid_q, in_valid_i};
    end
    if (!rst_ni) begin
      position_q <= '0;
      {out_valid_o, read_valid_q, written_valid_q} <= '0;
    end
  end

endmodule
