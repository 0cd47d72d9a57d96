// Chooses a list's book as BookKeeper::choose() and write_list() do. Three cycles find the mean
// symbol; then each adds two symbols to the costs of the twelve candidates and the built book.
module book_chooser
  import sluice_pkg::*;
  import list_coder_pkg::*;
#(
    parameter int NumberBits = 32  // at least 8, so that a choice is out before the next is summed
) (
    input  logic                                   clk_i,
    input  logic                                   rst_ni,
    input  logic     [     Slots-1:0]              has_book_i,
    input  logic     [           7:0][Symbols-1:0] histogram_i,
    input  sample_t                                sample_i,
    input  logic                                   in_valid_i,
    output logic                                   in_ready_o,
    // To book_shelf.
    input  logic     [     Slots-1:0]              loading_i,
    output logic                                   compare_o,
    output logic     [Candidates-1:0][        3:0] compared_rows_o,
    output slot_t                                  compared_slot_o,
    output pair_t                                  compared_pair_o,
    input  lengths_t [  Candidates:0]              compared_i,
    output choice_t                                choice_o,
    output slot_t                                  slot_o,
    output logic                                   out_valid_o,
    input  logic                                   out_ready_i
);

  localparam int DivisionSteps = 3;
  localparam int LastScale = (DictionaryBooks - Candidates) / 3;

  typedef logic [13:0] cost_t;
  typedef struct packed {
    cost_t cost;
    logic [7:0] book;
  } bid_t;

  // Two steps of a long division. The quotient enters from the right.
  function automatic logic [13:0] divide(logic [13:0] state, logic [7:0] divisor);
    logic [8:0] rest;
    for (int i = 0; i < 2; i++) begin
      rest  = state[13:5] - 9'(divisor);
      state = rest[8] ? state << 1 : {rest[7:0], state[4:0], 1'b1};
    end
    return state;
  endfunction

  // As first_candidate(), in scales of three books.
  function automatic logic [5:0] first_scale(symbol_t mean);
    if (mean >= 6'(LastScale)) return 6'(LastScale);
    return mean < 3 ? mean >> 1 : mean + 6'(mean >= 6);
  endfunction

  logic moves, busy_q, sums, ends;
  logic signed [5:0] step_q;  // the pair, or negative while dividing
  logic [7:0][2*NumberBits-1:0] histogram_q;
  sample_t sample_q;  // whose sum becomes the mean

  assign moves = !out_valid_o || out_ready_i;
  assign sums = busy_q && step_q >= 0;
  assign ends = busy_q && step_q == 6'(NumberBits - 1);
  assign in_ready_o = moves && (!busy_q || ends) && !loading_i[sample_i.slot];
  assign compare_o = moves;
  assign compared_slot_o = sample_q.slot;
  assign compared_pair_o = step_q[4:0];

  always_comb begin
    for (int bank = 0; bank < Candidates; bank++) begin
      compared_rows_o[bank] = 4'((first_scale(sample_q.symbol_sum[5:0]) + 6'(3 - bank / 3)) >> 2);
    end
  end

  always_ff @(posedge clk_i) begin
    if (in_valid_i && in_ready_o) begin
      busy_q <= 1'b1;
      step_q <= -6'(DivisionSteps);
      sample_q <= sample_i;
      for (int b = 0; b < 8; b++) histogram_q[b] <= histogram_i[b][2*NumberBits-1:0];
    end else if (moves && busy_q) begin
      busy_q <= !ends;
      step_q <= step_q + 6'd1;
      if (sums) for (int b = 0; b < 8; b++) histogram_q[b] <= histogram_q[b] >> 2;
      else sample_q.symbol_sum <= divide(sample_q.symbol_sum, sample_q.size);
    end
    if (!rst_ni) busy_q <= 1'b0;
  end

  // A pair's stages are lengths, bits, products and costs. Four more find the least cost.
  logic [2:0] first_q;
  logic [7:0] ends_q;
  logic [1:0][7:0] counts_q, later_counts_q;
  logic [4:0] raw_bits_q;
  length_t outlier_d[Candidates+1], outlier_q[Candidates+1];
  logic [5:0] bits_q[Candidates+1][2];
  cost_t products_q[Candidates+1][2], costs_q[Candidates+1];

  always_comb begin
    for (int book = 0; book <= Candidates; book++) begin
      outlier_d[book] = first_q[0] ? compared_i[book][0] : outlier_q[book];
    end
  end

  always_ff @(posedge clk_i) begin
    if (moves) begin
      first_q <= {first_q[1:0], step_q == 0};
      ends_q  <= {ends_q[6:0], ends};
      for (int b = 0; b < 8; b++) {counts_q[1][b], counts_q[0][b]} <= histogram_q[b][1:0];
      later_counts_q <= counts_q;
      raw_bits_q <= raw_bits(compared_pair_o);
      for (int book = 0; book <= Candidates; book++) begin
        outlier_q[book] <= outlier_d[book];
        for (int k = 0; k < 2; k++) begin
          bits_q[book][k] <= compared_i[book][k] == 0 || (first_q[0] && k == 0)
              ? {2'b10, outlier_d[book]} : 6'(compared_i[book][k]) + 6'(raw_bits_q);
          products_q[book][k] <= cost_t'(bits_q[book][k]) * cost_t'(later_counts_q[k]);
        end
        costs_q[book] <= (first_q[2] ? '0 : costs_q[book]) + products_q[book][0]
            + products_q[book][1];
      end
    end
    if (!rst_ni) ends_q <= '0;
  end

  // Of the list whose costs are complete, or about to be.
  /* verilator lint_off UNUSEDSIGNAL */
  sample_t summed_q;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [Candidates-1:0][3:0] rows_q;
  cost_t built_cost_q;

  function automatic bid_t bid(int bank);
    return {costs_q[bank], 8'(rows_q[bank]) * 8'd8 + 8'(rows_q[bank]) * 8'd4 + 8'(bank)};
  endfunction

  function automatic bid_t least(bid_t a, bid_t b);
    return a < b ? a : b;
  endfunction

  bid_t six_q[6], three_q[3], two_q[2], best_q;
  logic built_wins, plain;

  // As prefers_built(): a gain of 16 bits, which is 3 on a sample of every seventh.
  assign built_wins = has_book_i[summed_q.slot]
      && best_q.cost >= built_cost_q + (summed_q.strided ? 14'd3 : 14'd16);
  assign plain = (built_wins ? built_cost_q : best_q.cost) >= cost_t'({summed_q.size, 5'd0});

  always_ff @(posedge clk_i) begin
    if (moves) begin
      if (ends) begin
        summed_q <= sample_q;
        rows_q   <= compared_rows_o;
      end
      if (ends_q[3]) built_cost_q <= costs_q[Candidates];
      for (int i = 0; i < 6; i++) six_q[i] <= least(bid(2 * i), bid(2 * i + 1));
      for (int i = 0; i < 3; i++) three_q[i] <= least(six_q[2*i], six_q[2*i+1]);
      two_q[0] <= least(three_q[0], three_q[1]);
      two_q[1] <= three_q[2];
      best_q <= least(two_q[0], two_q[1]);
      choice_o <= '{
          book: plain ? PlainBook : built_wins ? CarriedBook : best_q.book,
          carries: built_wins
      };
      slot_o <= summed_q.slot;
      out_valid_o <= ends_q[7];
    end
    if (!rst_ni) out_valid_o <= 1'b0;
  end

endmodule
