// Turns four groups of a slice into their bit planes, without gaps, in two steps.
//
// Bit j of every plane comes from lane j. So each lane joins its four bytes, each as wide as its
// group, and the planes are those 16 words transposed. Multipliers do the shifts.
module pack_planes
  import sluice_pkg::*;
  import pack_pkg::*;
(
    input logic clk_i,
    input logic advance_i,

    input slice_group_t [Quad-1:0] groups_i,
    input logic                    planes_i,
    input logic                    raw_i,     // the bytes as they are; with neither, all is 0

    output beat_t       data_o,
    output logic  [6:0] bytes_o
);

  logic [Quad-1:0][Lanes-1:0][7:0] bytes_q;
  logic [4:0] start1, start2, start3;
  logic [8:0] scale1_q;
  logic [16:0] scale2_q;
  logic [24:0] scale3_q;
  logic [5:0] count_q;
  logic planes_q, raw_q;
  beat_t raw_data_q;
  words_t joined;

  assign start1 = 5'(groups_i[0].width);
  assign start2 = start1 + 5'(groups_i[1].width);
  assign start3 = start2 + 5'(groups_i[2].width);

  always_ff @(posedge clk_i) begin
    if (advance_i) begin
      for (int i = 0; i < Quad; i++) bytes_q[i] <= groups_i[i].bytes;
      scale1_q <= 9'(planes_i) << start1;
      scale2_q <= 17'(planes_i) << start2;
      scale3_q <= 25'(planes_i) << start3;
      count_q <= 6'(start3) + 6'(groups_i[3].width);
      {planes_q, raw_q} <= {planes_i, raw_i};

      raw_data_q <= raw_q ? bytes_q : '0;
      bytes_o <= raw_q ? 7'(BeatBytes) : planes_q ? {count_q, 1'b0} : '0;
    end
  end

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    logic [ 7:0] part0_q;
    logic [15:0] part1_q;
    logic [23:0] part2_q;
    logic [31:0] part3_q;

    always_ff @(posedge clk_i) begin
      if (advance_i) begin
        part0_q <= planes_q ? bytes_q[0][i] : '0;
        part1_q <= 16'(bytes_q[1][i]) * 16'(scale1_q);
        part2_q <= 24'(bytes_q[2][i]) * 24'(scale2_q);
        part3_q <= 32'(bytes_q[3][i]) * 32'(scale3_q);
      end
    end

    assign joined[i] = 32'(part0_q) | 32'(part1_q) | 32'(part2_q) | part3_q;
  end

  // Transposes the low halves of the words, and the high halves, by exchanging ever larger squares.
  // It is only wiring, but simulates much faster than bit by bit.
  function automatic beat_t transpose(words_t words);
    localparam logic [3:0][31:0] Stays = {32'h00ff00ff, 32'h0f0f0f0f, 32'h33333333, 32'h55555555};
    logic [31:0] low, high;
    logic [1:0][Lanes-1:0][15:0] planes;
    for (int level = 0; level < 4; level++) begin
      for (int i = 0; i < Lanes; i++) begin
        if (!i[level]) begin
          low = words[i];
          high = words[i|1<<level];
          words[i] = low & Stays[level] | (high & Stays[level]) << (1 << level);
          words[i|1<<level] = low >> (1 << level) & Stays[level] | high & ~Stays[level];
        end
      end
    end
    for (int i = 0; i < Lanes; i++) {planes[1][i], planes[0][i]} = words[i];
    return planes;
  endfunction

  assign data_o = raw_data_q | transpose(joined);

endmodule
