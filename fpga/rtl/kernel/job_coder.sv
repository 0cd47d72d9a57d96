// Takes jobs, each after a beat that says how many follow, through the encoder or the decoder. It
// gives each job's output and then a trailer_t.
module job_coder
  import sluice_pkg::*;
  import kernel_pkg::*;
(
    input  logic  clk_i,
    input  logic  rst_ni,
    input  logic  decode_i,
    input  beat_t in_i,
    input  logic  in_valid_i,
    output logic  in_ready_o,
    output beat_t out_o,
    output logic  out_trailer_o,
    output logic  out_valid_o,
    input  logic  out_ready_i
);

  typedef struct packed {
    beat_t data;
    logic [6:0] bytes;
    logic [31:0] listed;
    logic refused;
    logic last;
  } output_t;

  logic [15:0] left_q;  // of the job's input
  logic feeds, encoder_ready, decoder_ready, encoded_valid, decoded_valid, takes;
  output_t encoded, decoded, coded;
  trailer_t trailer_q;

  assign feeds = in_valid_i && left_q != 0;
  assign in_ready_o = left_q == 0 || (decode_i ? decoder_ready : encoder_ready);

  sluice_encoder u_encoder (
      .clk_i,
      .rst_ni,
      .in_data_i(in_i),
      .in_valid_i(feeds && !decode_i),
      .in_ready_o(encoder_ready),
      .out_data_o(encoded.data),
      .out_bytes_o(encoded.bytes),
      .out_last_o(encoded.last),
      .out_listed_o(encoded.listed),
      .out_valid_o(encoded_valid),
      .out_ready_i(takes)
  );

  pack_decoder u_decoder (
      .clk_i,
      .rst_ni,
      .in_data_i(in_i),
      .in_last_i(left_q == 1),
      .in_valid_i(feeds && decode_i),
      .in_ready_o(decoder_ready),
      .out_data_o(decoded.data),
      .out_bytes_o(decoded.bytes),
      .out_last_o(decoded.last),
      .out_error_o(decoded.refused),
      .out_valid_o(decoded_valid),
      .out_ready_i(takes)
  );

  assign encoded.refused = 1'b0;
  assign decoded.listed = '0;
  assign coded = decode_i ? decoded : encoded;
  assign takes = out_ready_i && !out_trailer_o;
  assign out_valid_o = out_trailer_o || (decode_i ? decoded_valid : encoded_valid);
  assign out_o = out_trailer_o ? beat_t'(trailer_q) : coded.data;

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) left_q <= left_q == 0 ? in_i[15:0] : left_q - 1'b1;
    if (out_valid_o && takes) begin
      trailer_q.beats <= trailer_q.beats + 1;
      trailer_q.bytes <= trailer_q.bytes + 32'(coded.bytes);
      trailer_q.listed <= coded.listed;
      trailer_q.refused <= 32'(coded.refused);
      out_trailer_o <= coded.last;
    end
    if (!rst_ni || (out_trailer_o && out_ready_i)) {trailer_q, out_trailer_o} <= '0;
    if (!rst_ni) left_q <= '0;
  end

endmodule
