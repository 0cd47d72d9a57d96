// CEAZ's feedback for a fixed ratio: doubling the step saves about a bit a value, so a frame's miss
// says which step would have hit. A part of all earlier misses is paid back too.
//
// A level is an exponent in 64ths. Its fraction is the share of tiles that take twice the step.
module rate_loop
  import sluice_pkg::*;
(
    input  logic         clk_i,
    input  logic         rst_ni,
    input  beat_t        plan_i,        // its first beat
    output beat_t        plan_o,
    input  logic         plan_taken_i,
    input  logic  [18:0] frame_bytes_i,
    input  logic         frame_begun_i
);

  typedef logic signed [23:0] amount_t;

  typedef struct packed {
    amount_t level;
    logic [18:0] target;
    logic [4:0] size;  // log2 of the number of elements
    logic steered;
    logic message;  // flips at each restart, so that older frames teach nothing
  } chunk_t;

  localparam amount_t LargestChange = 8 * 64;

  function automatic amount_t clamp(amount_t value, amount_t least, amount_t most);
    return value < least ? least : value > most ? most : value;
  endfunction

  /* verilator lint_off UNUSEDSIGNAL */
  plan_t given, steered;
  chunk_t taught_q;
  logic queue_ready, done_valid;  // the encoder holds fewer chunks than the queue
  /* verilator lint_on UNUSEDSIGNAL */
  chunk_t chunk, done;
  amount_t level_q, balance_q, finest, exponent, miss_q, owed_q, most_owed;
  logic message_q, wide, restarts;
  logic [1:0] teaches_q;
  logic [16:0] elements;
  logic [6:0] tiles;
  logic [63:0] reach;  // the bits of 2^30 steps

  assign given = plan_t'(plan_i);
  assign wide = is_wide(given.mapping);
  assign restarts = given.restart != 0;
  assign elements = wide ? 17'(given.raw_bytes[18:3]) : given.raw_bytes[18:2];
  assign tiles = 7'((elements + 17'd1023) >> 10);
  assign finest = amount_t'(signed'(given.exponent)) <<< 6;

  always_comb begin
    chunk.steered = given.target_bytes != 0;
    chunk.target = given.target_bytes > ChunkBytes ? 19'(ChunkBytes) : given.target_bytes[18:0];
    chunk.message = message_q ^ restarts;
    chunk.level = clamp(restarts ? finest + amount_t'({given.headroom, 6'b0}) : level_q, finest,
                        wide ? 960 * 64 : 96 * 64);
    chunk.size = '0;
    for (int bit_ = 1; bit_ < 17; bit_++) if (elements[bit_]) chunk.size = 5'(bit_);

    exponent = chunk.level >>> 6;
    reach = wide ? {12'(exponent + 24'd1053), 52'b0} : 64'({9'(exponent + 24'd157), 23'b0});
    steered = given;
    steered.exact = '0;
    steered.exponent = 16'(exponent);
    steered.coarse_tiles = 8'((13'(tiles) * 13'(chunk.level[5:0])) >> 6);
    steered.too_large = reach < given.too_large ? reach : given.too_large;
    // Half of the longest step; for f64 that may be subnormal.
    steered.bound = {12'(exponent + 24'd1022 + amount_t'(steered.coarse_tiles != 0)), 52'b0};
    if (steered.bound == 0) steered.bound[51] = 1'b1;
  end
  assign plan_o = chunk.steered ? steered[$bits(beat_t)-1:0] : plan_i;

  fifo #(
      .T(chunk_t),
      .Depth(2 * Slots)
  ) u_chunks (
      .clk_i,
      .rst_ni,
      .in_i(chunk),
      .in_valid_i(plan_taken_i),
      .in_ready_o(queue_ready),
      .out_o(done),
      .out_valid_o(done_valid),
      .out_ready_i(frame_begun_i)
  );

  assign most_owed = amount_t'({taught_q.target, 1'b0});

  always_ff @(posedge clk_i) begin
    teaches_q <= {teaches_q[0], frame_begun_i && done.steered && done.message == message_q};
    if (frame_begun_i) begin
      taught_q <= done;
      miss_q   <= amount_t'(frame_bytes_i) - amount_t'(done.target);
    end
    if (teaches_q[0]) begin
      balance_q <= clamp(balance_q + miss_q, -most_owed, 4 * most_owed);
      owed_q <= miss_q + ((balance_q + miss_q) >>> 2);
    end
    if (teaches_q[1]) begin
      // 8 bits a byte, and 64 levels a bit.
      level_q <= taught_q.level + clamp(
          amount_t'((33'(owed_q) <<< 9) >>> (taught_q.size < 7 ? 5'd7 : taught_q.size)),
          -LargestChange,
          LargestChange
      );
    end
    if (plan_taken_i && restarts) begin
      message_q <= !message_q;
      level_q   <= chunk.level;
      balance_q <= '0;
      teaches_q <= '0;
    end
    if (!rst_ni) begin
      message_q <= 1'b0;
      level_q   <= -(1022 * 64);
      balance_q <= '0;
      teaches_q <= '0;
    end
  end

endmodule
