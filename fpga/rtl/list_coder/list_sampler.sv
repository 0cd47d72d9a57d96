// Finds each number's symbol, hands the beats on, and counts a sample of each list's symbols.
module list_sampler
  import sluice_pkg::*;
  import list_coder_pkg::*;
#(
    parameter int CoderLanes = 16,
    parameter int NumberBits = 32
) (
    input  logic                                        clk_i,
    input  logic                                        rst_ni,
    input  logic       [CoderLanes-1:0][NumberBits-1:0] numbers_i,
    input  logic       [CoderLanes-1:0]                 present_i,
    input  list_head_t                                  head_i,
    input  logic                                        in_valid_i,
    output logic                                        in_ready_o,
    // Empty beats are dropped, unless they end a list.
    output logic       [CoderLanes-1:0][NumberBits-1:0] numbers_o,
    output symbol_t    [CoderLanes-1:0]                 symbols_o,
    output logic       [CoderLanes-1:0]                 present_o,
    output logic                                        last_o,
    output logic                                        beat_valid_o,
    input  logic                                        beat_ready_i,
    // Bit b of a symbol's count is histogram_o[b][symbol].
    output logic       [           7:0][   Symbols-1:0] histogram_o,
    output sample_t                                     sample_o,
    output logic                                        sample_valid_o,
    input  logic                                        sample_ready_i
);

  localparam int Stride = 7;
  localparam int LeastStrided = 256;

  typedef logic [Symbols-1:0] plane_t;  // a bit for each symbol

  // The position of the highest bit, and the bit below it.
  function automatic symbol_t symbol_of(logic [31:0] number);
    logic [4:0] top;
    logic [15:0] window;
    top[4] = number[31:16] != 0;
    window = top[4] ? number[31:16] : number[15:0];
    top[3] = window[15:8] != 0;
    window = top[3] ? window >> 8 : window;
    top[2] = window[7:4] != 0;
    window = top[2] ? window >> 4 : window;
    top[1] = window[3:2] != 0;
    top[0] = top[1] ? window[3] : window[1];
    return {top, 1'({number[30:0], number[0]} >> top)};
  endfunction

  // The stages: a beat has come, has its symbols, and is added to the histogram.
  logic [2:0] valid_q;
  list_head_t [2:0] head_q;
  logic beat_leaves, sample_stalls;

  assign sample_valid_o = valid_q[2] && head_q[2].last;
  assign sample_stalls = sample_valid_o && !sample_ready_i;
  assign beat_valid_o = valid_q[1] && !sample_stalls;
  assign beat_leaves = !sample_stalls && (!valid_q[1] || beat_ready_i);
  assign in_ready_o = beat_leaves;
  assign last_o = head_q[1].last;

  always_ff @(posedge clk_i) begin
    if (beat_leaves) begin
      valid_q[1:0] <= {valid_q[0], in_valid_i && (present_i != 0 || head_i.last)};
      head_q[1:0]  <= {head_q[0], head_i};
    end
    if (!sample_stalls) begin
      valid_q[2] <= valid_q[1] && beat_ready_i;
      head_q[2]  <= head_q[1];
    end
    if (!rst_ni) valid_q <= '0;
  end

  logic [CoderLanes-1:0][NumberBits-1:0] numbers_q;
  logic [CoderLanes-1:0] present_q, sampled_d, sampled_q;
  logic [Stride-1:0] phase_d, phase_q;  // one-hot: numbers so far, modulo the stride

  always_comb begin
    phase_d = phase_q;
    for (int lane = 0; lane < CoderLanes; lane++) begin
      sampled_d[lane] = present_q[lane] && (phase_d[0] || head_q[0].count < 11'(LeastStrided));
      if (present_q[lane]) phase_d = {phase_d[Stride-2:0], phase_d[Stride-1]};
    end
  end

  always_ff @(posedge clk_i) begin
    if (beat_leaves) begin
      numbers_q <= numbers_i;
      present_q <= present_i;
      numbers_o <= numbers_q;
      present_o <= present_q;
      sampled_q <= sampled_d;
      for (int lane = 0; lane < CoderLanes; lane++) begin
        symbols_o[lane] <= symbol_of(32'(numbers_q[lane]));
      end
      if (valid_q[0]) phase_q <= head_q[0].last ? Stride'(1) : phase_d;
    end
    if (!rst_ni) phase_q <= Stride'(1);
  end

  // With the two halves of a symbol decoded, one LUT can count three lanes.
  plane_t high_q[CoderLanes], low_q[CoderLanes];
  logic [9:0] beat_sum_d, beat_sum_q;
  logic [4:0] beat_size_q;

  always_comb begin
    beat_sum_d = '0;
    for (int lane = 0; lane < CoderLanes; lane++) begin
      beat_sum_d += 10'(symbol_t'(symbols_o[lane] & {6{sampled_q[lane]}}));
    end
  end

  always_ff @(posedge clk_i) begin
    if (!sample_stalls) begin
      for (int lane = 0; lane < CoderLanes; lane++) begin
        high_q[lane] <= plane_t'({8{sampled_q[lane]}}) << {symbols_o[lane][5:3], 3'd0};
        low_q[lane]  <= {8{8'd1}} << symbols_o[lane][2:0];
      end
      beat_sum_q  <= beat_sum_d;
      beat_size_q <= 5'($countones(sampled_q));
    end
  end

  plane_t [7:0] histogram_q;
  logic [13:0] sum_q;
  logic [7:0] size_q;

  // A tree of full adders for all symbols at once. At each weight, the addends are a queue: three
  // leave, their sum joins its end, and their carry is an addend of the next weight.
  always_comb begin
    plane_t addends[2*CoderLanes];
    plane_t a, b, c;
    addends = '{default: '0};
    for (int lane = 0; lane < CoderLanes; lane++) addends[lane] = high_q[lane] & low_q[lane];
    for (int weight = 0; weight < $clog2(CoderLanes); weight++) begin
      addends[CoderLanes>>weight] = histogram_q[weight];
      for (int k = 0; k < CoderLanes >> (weight + 1); k++) begin
        a = addends[3*k];
        b = addends[3*k+1];
        c = addends[3*k+2];
        addends[(CoderLanes>>weight)+1+k] = a ^ b ^ c;
        addends[k] = a & b | c & (a | b);
      end
      histogram_o[weight] = a ^ b ^ c;
    end
    for (int weight = $clog2(CoderLanes); weight < 8; weight++) begin
      histogram_o[weight] = histogram_q[weight] ^ addends[0];
      addends[0] &= histogram_q[weight];
    end
  end

  assign sample_o = '{
          symbol_sum: sum_q + 14'(beat_sum_q),
          size: size_q + 8'(beat_size_q),
          strided: head_q[2].count >= 11'(LeastStrided),
          slot: head_q[2].slot
      };

  always_ff @(posedge clk_i) begin
    if (!rst_ni || (sample_valid_o && sample_ready_i)) begin
      histogram_q <= '0;
      sum_q <= '0;
      size_q <= '0;
    end else if (valid_q[2] && !head_q[2].last) begin
      histogram_q <= histogram_o;
      sum_q <= sample_o.symbol_sum;
      size_q <= sample_o.size;
    end
  end

endmodule
