// Registers a stream in both directions, at full rate. It costs a LUT for each bit.
module slice #(
    parameter type T = logic
) (
    input  logic clk_i,
    input  logic rst_ni,
    input  T     in_i,
    input  logic in_valid_i,
    output logic in_ready_o,
    output T     out_o,
    output logic out_valid_o,
    input  logic out_ready_i
);

  T held_q;  // what came while the output stalled
  logic moves;

  assign moves = !out_valid_o || out_ready_i;

  always_ff @(posedge clk_i) begin
    if (in_ready_o) held_q <= in_i;
    if (moves) begin
      out_o <= in_ready_o ? in_i : held_q;
      out_valid_o <= in_valid_i || !in_ready_o;
    end
    in_ready_o <= moves || (in_ready_o && !in_valid_i);
    if (!rst_ni) begin
      out_valid_o <= 1'b0;
      in_ready_o  <= 1'b1;
    end
  end

endmodule
