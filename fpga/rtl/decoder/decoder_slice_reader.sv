// Gives a slice's 16 bytes for one group after another, each two steps after its turn.
module decoder_slice_reader
  import decoder_pkg::*;
(
    input  logic             clk_i,
    input  ring_write_t      write_i,
    input  logic             step_i,
    input  slice_layout_t    layout_i,
    input  logic             load_i,
    input  logic             next_i,
    output logic [15:0][7:0] bytes_o
);

  slice_layout_t rest_q;
  logic [3:0] width;
  logic [1:0][7:0] used_q;  // a bit for each plane
  logic [1:0] raw_q;
  logic [7:0][15:0] planes;

  assign width = rest_q.present[0] ? rest_q.widths[0] : '0;

  decoder_window #(.Size(8)) u_window (
      .clk_i, .write_i, .step_i, .place_i(rest_q.planes), .data_o(planes)
  );

  always_ff @(posedge clk_i) begin
    if (load_i) begin
      rest_q <= layout_i;
    end else if (next_i) begin
      if (rest_q.present[0]) rest_q.widths <= rest_q.widths >> 4;
      rest_q.present <= rest_q.present >> 1;
      rest_q.planes  <= rest_q.planes + place_t'(width);
    end
    if (step_i) begin
      used_q <= {used_q[0], ~(8'hff << width)};
      raw_q  <= {raw_q[0], rest_q.raw};
    end
  end

  for (genvar i = 0; i < 16; i++) begin : g_byte
    logic [7:0] column;
    always_comb for (int p = 0; p < 8; p++) column[p] = planes[p][i];
    assign bytes_o[i] = raw_q[1] ? planes[i/2][i%2*8+:8] : column & used_q[1];
  end

endmodule
