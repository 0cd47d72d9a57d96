// Decodes frames that are stored, or pack with a mapping of one 32-bit word, at a beat a cycle.
//
// A frame starts on a beat, and in_last_i marks the beat in which it ends. All beats of the chunk
// but its last are full, and bytes past its end are 0. Any other frame, or a damaged one, is taken
// whole and ends with out_error_o, after no more bytes than its header states; those are void.
// Checksums are left to the host.
module pack_decoder
  import sluice_pkg::*;
  import decoder_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  beat_t      in_data_i,
    input  logic       in_last_i,
    input  logic       in_valid_i,
    output logic       in_ready_o,
    output beat_t      out_data_o,
    output logic [6:0] out_bytes_o,
    output logic       out_last_o,
    output logic       out_error_o,  // counts on the last beat
    output logic       out_valid_o,
    input  logic       out_ready_i
);

  typedef struct packed {
    words_t data;
    logic [6:0] bytes;
    logic last;
    logic error;
  } result_t;

  ring_write_t write;
  logic [12:0] received, needed_q;
  logic ended, idle, discard, done, tile_valid, tile_ready, refused_q;
  logic step;  // all stages after the parser move together
  format_t format;
  logic [1:0][31:0] tail;
  tile_t tile;
  // verilator lint_off UNUSEDSIGNAL
  anchors_t anchors;
  token_t unpacked, lagged, summed, finished;
  // verilator lint_on UNUSEDSIGNAL
  words_t residuals, rises, words, elements, values;
  result_t result;

  decoder_intake u_intake (
      .clk_i, .rst_ni, .in_data_i, .in_last_i, .in_valid_i, .in_ready_o,
      .needed_i(needed_q), .discard_i(discard), .done_i(done),
      .write_o(write), .received_o(received), .ended_o(ended)
  );

  decoder_parser u_parser (
      .clk_i, .rst_ni, .write_i(write), .received_i(received), .ended_i(ended), .done_i(done),
      .idle_o(idle), .discard_o(discard), .format_o(format), .tail_o(tail),
      .tile_o(tile), .tile_valid_o(tile_valid), .tile_ready_i(tile_ready)
  );

  decoder_unpacker u_unpacker (
      .clk_i, .rst_ni, .write_i(write), .step_i(step), .wide_i(format.wide),
      .tile_i(tile), .tile_valid_i(tile_valid), .tile_ready_o(tile_ready),
      .anchors_o(anchors), .token_o(unpacked), .residuals_o(residuals)
  );

  decoder_lag_sum u_lag_sum (
      .clk_i, .rst_ni, .step_i(step), .lag_i(format.lag), .seeds_i(anchors.seeds),
      .token_i(unpacked), .residuals_i(residuals), .token_o(lagged), .rises_o(rises)
  );

  decoder_row_sum u_row_sum (
      .clk_i, .rst_ni, .step_i(step), .clear_i(idle), .row_i(format.row),
      .token_i(lagged), .rises_i(rises), .token_o(summed), .words_o(words)
  );

  decoder_restorer u_restorer (
      .clk_i, .step_i(step), .grid_i(format.grid), .wide_i(format.wide),
      .rotated_i(format.rotated), .exponent_i(format.exponent),
      .second_i(summed.second), .words_i(words), .elements_o(elements)
  );

  decoder_escapes u_escapes (
      .clk_i, .rst_ni, .write_i(write), .step_i(step), .wide_i(format.wide),
      .first_i(anchors.values), .limit_i(anchors.limit),
      .token_i(summed), .token_o(finished), .values_o(values)
  );

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    logic [31:0] word, kept;
    always_comb begin
      word = finished.escaped[i] ? values[i] : elements[i];
      if (format.wide && finished.bytes[6:3] == 4'(i / 2)) word = tail[i%2];
      if (!format.wide && finished.bytes[6:2] == 5'(i)) word = tail[0];
      for (int b = 0; b < 4; b++) kept[8*b+:8] = {8{7'(4 * i + b) < finished.bytes}};
    end
    assign result.data[i] = word & kept;
  end

  assign result.bytes = finished.bytes;
  assign result.last = finished.last;
  assign result.error = finished.last && (refused_q || finished.refused);
  assign done = step && finished.valid && finished.last;

  always_ff @(posedge clk_i) begin
    if (step && finished.valid) begin
      refused_q <= refused_q || finished.refused;
      if (finished.tile_first) needed_q <= anchors.start[17:5];
    end
    if (!rst_ni || done) begin
      refused_q <= 1'b0;
      needed_q  <= '0;
    end
  end

  slice #(.T(result_t)) u_out (
      .clk_i, .rst_ni, .in_i(result), .in_valid_i(finished.valid), .in_ready_o(step),
      .out_o({out_data_o, out_bytes_o, out_last_o, out_error_o}), .out_valid_o, .out_ready_i
  );

`ifndef SYNTHESIS
  assert property (@(posedge clk_i) disable iff (!rst_ni) !$isunknown({in_ready_o, out_valid_o}));
`endif

endmodule
