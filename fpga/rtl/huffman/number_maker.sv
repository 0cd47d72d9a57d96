// Turns a tile's residuals into the numbers of its list, and marks those that its form keeps.
module number_maker
  import sluice_pkg::*;
  import tile_pkg::*;
(
    input  logic       clk_i,
    input  logic       rst_ni,
    input  words_t     residuals_i,
    input  mask_t      used_i,
    input  mask_t      nonzero_i,
    input  form_e      form_i,
    input  logic [4:0] shift_i,
    input  list_head_t head_i,
    input  logic       in_valid_i,
    output logic       in_ready_o,
    output words_t     numbers_o,
    output mask_t      present_o,
    output list_head_t head_o,
    output logic       out_valid_o,
    input  logic       out_ready_i
);

  mask_t present, present_q;
  words_t shifted_q;
  list_head_t head_q;
  logic valid_q, has_zeros_q;

  always_comb begin
    unique case (form_i)
      FormDense: present = used_i;
      FormGroups: present = nonzero_i != '0 ? '1 : '0;
      default: present = nonzero_i;
    endcase
  end

  assign in_ready_o = !out_valid_o || out_ready_i;

  always_ff @(posedge clk_i) begin
    if (in_ready_o) begin
      for (int i = 0; i < Lanes; i++) begin
        shifted_q[i] <= $signed(residuals_i[i]) >>> shift_i;
        numbers_o[i] <= (shifted_q[i] << 1 ^ {32{shifted_q[i][31]}}) + 32'(has_zeros_q);
      end
      has_zeros_q <= form_i != FormSparse;
      present_q <= present;
      present_o <= present_q;
      head_q <= head_i;
      head_o <= head_q;
      valid_q <= in_valid_i && form_i != FormZero && (present != '0 || head_i.last);
      out_valid_o <= valid_q;
    end
    if (!rst_ni) begin
      valid_q <= 1'b0;
      out_valid_o <= 1'b0;
    end
  end

endmodule
