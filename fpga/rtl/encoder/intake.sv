// Puts each plan into the next slot, and passes on the values that follow it.
module intake
  import sluice_pkg::*;
(
    input  logic                        clk_i,
    input  logic                        rst_ni,
    input  beat_t                       in_data_i,
    input  logic                        in_valid_i,
    output logic                        in_ready_o,
    output plans_t                      plans_o,
    input  logic                        slot_freed_i,
    output slot_t                       book_slot_o,
    output logic                        book_load_o,
    input  logic                        book_busy_i,
    output input_t                      out_o,
    output logic   [$clog2(Slots)+11:0] out_address_o,  // the slot, and the beat in its chunk
    output logic                        out_valid_o,
    input  logic                        out_ready_i
);

  typedef enum logic [1:0] {
    PlanStart,
    PlanEnd,
    Values
  } state_e;

  state_e state_q;
  slot_t slot_q;
  logic [$clog2(Slots):0] in_use_q;
  logic [16:0] words_left_q;
  logic [11:0] beat_q;
  logic takes, last;

  always_comb begin
    unique case (state_q)
      PlanStart: in_ready_o = !in_use_q[$clog2(Slots)];
      PlanEnd:   in_ready_o = !book_busy_i;
      default:   in_ready_o = !out_valid_o || out_ready_i;
    endcase
  end
  assign takes = in_valid_i && in_ready_o;
  assign last  = words_left_q <= 17'(Lanes);

  for (genvar slot = 0; slot < Slots; slot++) begin : g_slot
    beat_t start_q, end_q;
    assign plans_o[slot] = {end_q, start_q};
    always_ff @(posedge clk_i) begin
      if (takes && slot_q == slot && state_q == PlanStart) start_q <= in_data_i;
      if (takes && slot_q == slot && state_q == PlanEnd) end_q <= in_data_i;
    end
  end

  always_ff @(posedge clk_i) begin
    if (out_ready_i) out_valid_o <= 1'b0;
    in_use_q <= in_use_q + 3'(takes && state_q == PlanStart) - 3'(slot_freed_i);
    // The outlier has a code in every book.
    book_load_o <= takes && state_q == PlanEnd && in_data_i[256+:4] != 0;
    book_slot_o <= slot_q;
    if (takes) begin
      unique case (state_q)
        PlanStart: begin
          words_left_q <= in_data_i[18:2];
          beat_q <= '0;
          state_q <= PlanEnd;
        end
        PlanEnd: state_q <= Values;
        default: begin
          for (int lane = 0; lane < Lanes; lane++) begin
            out_o.data[32*lane+:32] <= 17'(lane) < words_left_q ? in_data_i[32*lane+:32] : '0;
          end
          out_o.slot <= slot_q;
          out_o.last <= last;
          out_address_o <= {slot_q, beat_q};
          out_valid_o <= 1'b1;
          words_left_q <= words_left_q - 17'(Lanes);
          beat_q <= beat_q + 1'b1;
          if (last) slot_q <= slot_q + 1'b1;
          if (last) state_q <= PlanStart;
        end
      endcase
    end
    if (!rst_ni) begin
      state_q <= PlanStart;
      slot_q <= '0;
      in_use_q <= '0;
      book_load_o <= 1'b0;
      out_valid_o <= 1'b0;
    end
  end

endmodule
