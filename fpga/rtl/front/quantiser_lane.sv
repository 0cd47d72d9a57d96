// Turns one element into its word in three steps. The step is a power of two, so dividing by it is
// a shift. The word means nothing if the element escapes.
module quantiser_lane (
    input  logic        clk_i,
    input  logic        move_i,
    input  logic [31:0] high_i,     // an element of 4 bytes, or the high half of an f64
    input  logic [31:0] low_i,
    input  logic        wide_i,
    input  logic        grid_i,
    input  logic        rotate_i,   // without a grid: the mapping is bits32
    input  logic        coarse_i,   // round to an even number of steps
    input  logic [10:0] reach_i,    // the exponent field of 2^30 steps
    output logic [31:0] word_o,
    output logic        off_grid_o
);

  // Values within reach need 30 bits and one to round by, so the rest of an f64 only breaks ties.
  typedef struct packed {
    logic [31:0] bits;  // on a grid, the leading one is bit 30
    logic [4:0] shift;
    logic tiny;  // below half a step
    logic sticky;  // a one was dropped
    logic negative;
    logic coarse;
  } unpacked_t;

  typedef struct packed {
    logic [32:0] halves;  // of a step, once shifted by the last bit
    logic shift;
    logic sticky;
    logic negative;
    logic coarse;
  } aligned_t;

  unpacked_t unpacked_d, unpacked_q;
  aligned_t aligned_d, aligned_q;
  logic [10:0] field, shift;

  always_comb begin
    field = wide_i ? high_i[30:20] : {3'b0, high_i[30:23]};
    shift = reach_i - field;
    unpacked_d = '0;
    unpacked_d.bits = rotate_i ? {high_i[30:0], high_i[31]} : high_i;
    if (grid_i) begin
      unpacked_d.bits[31:30] = {1'b0, field != 0};
      unpacked_d.bits[29:0] = wide_i ? {high_i[19:0], low_i[31:22]} : {high_i[22:0], 7'b0};
      unpacked_d.shift = shift[4:0];
      unpacked_d.tiny = shift[10:5] != 0;
      unpacked_d.sticky = wide_i && low_i[21:0] != 0;
      unpacked_d.negative = high_i[31];
      unpacked_d.coarse = coarse_i;
    end
  end

  always_comb begin
    aligned_d.halves = {unpacked_q.bits, 1'b0};
    aligned_d.sticky = unpacked_q.sticky;
    for (int k = 4; k > 0; k--) begin
      if (unpacked_q.shift[k]) begin
        aligned_d.sticky |= (aligned_d.halves & ~({33{1'b1}} << (1 << k))) != 0;
        aligned_d.halves >>= 1 << k;
      end
    end
    if (unpacked_q.tiny) begin
      aligned_d.halves = '0;
      aligned_d.sticky = unpacked_q.bits[30];
    end
    aligned_d.shift = unpacked_q.shift[0];
    aligned_d.negative = unpacked_q.negative;
    aligned_d.coarse = unpacked_q.coarse;
  end

  logic [31:0] steps, word_d;
  logic half, sticky, up, off_grid_d;

  always_comb begin
    {steps, half} = aligned_q.halves >> aligned_q.shift;
    sticky = aligned_q.sticky || (aligned_q.shift && aligned_q.halves[0]);
    off_grid_d = half || sticky;
    up = half && (sticky || steps[0]);
    if (aligned_q.coarse) begin
      off_grid_d |= steps[0];
      up = steps[0] && (half || sticky || steps[1]);
      steps[0] = up;
    end
    // One adder both rounds and negates: -(steps + up) is ~steps + !up.
    word_d = (steps ^ {32{aligned_q.negative}}) + {31'b0, up ^ aligned_q.negative};
  end

  always_ff @(posedge clk_i) begin
    if (move_i) begin
      unpacked_q <= unpacked_d;
      aligned_q <= aligned_d;
      word_o <= word_d;
      off_grid_o <= off_grid_d;
    end
  end

endmodule
