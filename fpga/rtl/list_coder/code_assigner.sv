// Gives the symbols of a chosen book their canonical codes, two in a cycle.
module code_assigner
  import sluice_pkg::*;
  import list_coder_pkg::*;
#(
    parameter int NumberBits = 32
) (
    input  logic               clk_i,
    input  logic               rst_ni,
    input  choice_t            choice_i,
    input  slot_t              slot_i,
    input  logic               in_valid_i,
    output logic               in_ready_o,
    // To book_shelf, with the book of choice_o.
    output slot_t              slot_o,
    output pair_t              read_pair_o,
    input  lengths_t           lengths_i,
    input  first_codes_t       first_codes_i,
    // The table, which cannot be stalled. The choice follows it.
    output logic               write_o,
    output pair_t              write_pair_o,
    output entry_t       [1:0] entries_o,
    output choice_t            choice_o,
    output logic               out_valid_o,
    input  logic               out_ready_i
);

  localparam int Delay = 2;  // from reading a pair to writing it

  logic busy_q;
  logic [5:0] step_q;
  lengths_t lengths_q;
  first_codes_t next_d, next_q;
  entry_t outlier_d, outlier_q;

  assign in_ready_o = !busy_q && (!out_valid_o || out_ready_i);
  assign read_pair_o = step_q[4:0];
  assign write_o = busy_q && step_q >= 6'(Delay);
  assign write_pair_o = pair_t'(step_q - 6'(Delay));

  always_comb begin
    logic [LongestCode-1:0] code;
    next_d = next_q;
    outlier_d = outlier_q;
    for (int k = 0; k < 2; k++) begin
      code = '0;
      for (int length = 1; length <= LongestCode; length++) begin
        if (lengths_q[k] == length_t'(length)) begin
          code = next_d[length] & ('1 << (LongestCode - length));
          next_d[length] += LongestCode'(1) << (LongestCode - length);
        end
      end
      entries_o[k] = '{code: {<<{code}}, length: lengths_q[k], outlier: 1'b0};
      if (k == 0 && step_q == 6'(Delay)) begin
        entries_o[k].outlier = 1'b1;
        outlier_d = entries_o[k];
      end
      if (lengths_q[k] == 0) entries_o[k] = outlier_d;
    end
  end

  always_ff @(posedge clk_i) begin
    lengths_q <= lengths_i;
    next_q <= write_o ? next_d : first_codes_i;
    outlier_q <= outlier_d;
    step_q <= busy_q ? step_q + 1'b1 : '0;
    if (out_ready_i) out_valid_o <= 1'b0;
    if (in_valid_i && in_ready_o) begin
      busy_q   <= 1'b1;
      choice_o <= choice_i;
      slot_o   <= slot_i;
    end
    if (busy_q && step_q == 6'(NumberBits + Delay - 1)) begin
      busy_q <= 1'b0;
      out_valid_o <= 1'b1;
    end
    if (!rst_ni) begin
      busy_q <= 1'b0;
      out_valid_o <= 1'b0;
    end
  end

endmodule
