// Turns beats into groups of residuals for either codec, a beat a cycle: it quantises, bridges the
// escapes, and takes up to four differences. The elements themselves wait in a queue beside that.
module front_end
  import sluice_pkg::*;
(
    input  logic   clk_i,
    input  logic   rst_ni,
    input  plans_t plans_i,
    input  input_t in_i,
    input  logic   in_valid_i,
    output logic   in_ready_o,
    output group_t out_o,
    output logic   out_valid_o,
    input  logic   out_ready_i
);

  localparam int Differences = 4;

  typedef logic [Lanes-1:0][63:0] values_t;

  values_t values, queued_values;
  word_group_t quantised, stages[Differences+1];
  logic stage_valid[Differences+1];
  logic values_valid, values_ready, queued_values_valid, quantised_valid, bridge_ready;
  logic predicts, predicted_valid, leaves;
  /* verilator lint_off UNUSEDSIGNAL */
  word_group_t predicted;
  /* verilator lint_on UNUSEDSIGNAL */

  assign in_ready_o = values_ready && bridge_ready;

  quantiser u_quantiser (
      .clk_i,
      .rst_ni,
      .plans_i,
      .move_i(in_ready_o),
      .in_i,
      .in_valid_i,
      .values_o(values),
      .values_valid_o(values_valid),
      .out_o(quantised),
      .out_valid_o(quantised_valid)
  );

  fifo #(
      .T(values_t),
      .Depth(8 * TileBeats)
  ) u_values (
      .clk_i,
      .rst_ni,
      .in_i(values),
      .in_valid_i(values_valid && in_ready_o),
      .in_ready_o(values_ready),
      .out_o(queued_values),
      .out_valid_o(queued_values_valid),
      .out_ready_i(leaves)
  );

  escape_bridge u_bridge (
      .clk_i,
      .rst_ni,
      .in_i(quantised),
      .in_valid_i(quantised_valid && in_ready_o),
      .in_ready_o(bridge_ready),
      .move_i(predicts),
      .out_o(stages[0]),
      .out_valid_o(stage_valid[0])
  );

  // pack takes the row and then the lag, which starts afresh in each tile and so leaves the seeds.
  for (genvar k = 0; k < Differences; k++) begin : g_differences
    slot_t slot;
    logic is_pack;
    logic [15:0] pack_distance;

    assign slot = stages[k].place.slot;
    assign is_pack = plans_i[slot].codec == CodecPack;
    assign pack_distance = k == 0 ? plans_i[slot].row : k == 1 ? 16'(plans_i[slot].lag) : '0;

    line_difference u_difference (
        .clk_i,
        .rst_ni,
        .move_i(predicts),
        .distance_i(is_pack ? pack_distance : plans_i[slot].distances[k]),
        .per_tile_i(is_pack && k == 1),
        .in_i(stages[k]),
        .in_valid_i(stage_valid[k]),
        .out_o(stages[k+1]),
        .out_valid_o(stage_valid[k+1])
    );
  end

  // Keeps the writers' ready signal away from the pipeline's many enables.
  fifo #(
      .T(word_group_t),
      .Depth(4 * TileBeats)
  ) u_predicted (
      .clk_i,
      .rst_ni,
      .in_i(stages[Differences]),
      .in_valid_i(stage_valid[Differences]),
      .in_ready_o(predicts),
      .out_o(predicted),
      .out_valid_o(predicted_valid),
      .out_ready_i(leaves)
  );

  assign out_valid_o = predicted_valid && queued_values_valid;
  assign leaves = out_valid_o && out_ready_i;
  assign out_o = '{
          residuals: predicted.words,
          values: queued_values,
          escaped: predicted.escaped,
          count: predicted.place.count,
          slot: predicted.place.slot,
          tile_last: predicted.place.tile_last,
          chunk_last: predicted.place.chunk_last
      };

endmodule
