// Sends each frame: its size header, and then the payload or else the chunk as it came.
module frame_sender
  import sluice_pkg::*;
(
    input  logic                        clk_i,
    input  logic                        rst_ni,
    /* verilator lint_off UNUSEDSIGNAL */
    input  plans_t                      plans_i,
    /* verilator lint_on UNUSEDSIGNAL */
    input  frame_t                      frame_i,
    input  logic                        frame_valid_i,
    output logic                        frame_ready_o,
    output logic                        done_o,          // its slot is free again
    output logic                        read_o,
    output logic   [$clog2(Slots)+11:0] read_address_o,
    input  beat_t                       raw_i,
    input  beat_t                       coded_i,
    output beat_t                       out_data_o,
    output logic   [               6:0] out_bytes_o,
    output logic                        out_last_o,
    output logic   [              31:0] out_listed_o,
    output logic                        out_valid_o,
    input  logic                        out_ready_i
);

  localparam logic [15:0] Magic = 16'hf5a7;
  localparam logic [7:0] Version = 1;
  localparam int CarriedFlag = 8 * HeaderBytes + 4;

  logic [12:0] beat_q;
  logic [18:0] left;
  logic moves, last;

  // Of the beat that is being read.
  frame_t frame_q;
  logic read_q, first_q, last_q;
  logic [6:0] bytes_q;
  logic [255:0] header, raw_rest_q;
  /* verilator lint_off UNUSEDSIGNAL */
  plan_t plan;
  /* verilator lint_on UNUSEDSIGNAL */
  beat_t data;

  assign moves = !out_valid_o || out_ready_i;
  assign left = frame_i.bytes - {beat_q, 6'b0};
  assign last = left <= 19'(BeatBytes);
  assign read_o = moves && frame_valid_i;
  assign read_address_o = {frame_i.slot, beat_q[11:0]};
  assign frame_ready_o = moves && last;
  assign done_o = moves && read_q && last_q;
  assign plan = plans_i[frame_q.slot];

  always_comb begin
    header = '0;
    header[23:0] = {Version, Magic};
    header[39:32] = plan.element_type;
    header[127:64] = {32'(frame_q.bytes), plan.raw_bytes};
    if (!frame_q.stored) begin
      header[31:24] = plan.codec;
      header[63:48] = {plan.lag, plan.mapping};
      header[223:128] = {plan.row, plan.exponent, plan.bound};
    end
    data = frame_q.stored ? {raw_i[255:0], raw_rest_q} : coded_i;
    if (first_q) data[255:0] = header;
    if (first_q && frame_q.carries && !frame_q.stored) data[CarriedFlag] = 1'b1;
  end

  always_ff @(posedge clk_i) begin
    if (read_o) beat_q <= last ? '0 : beat_q + 1'b1;
    if (moves) begin
      read_q <= frame_valid_i;
      frame_q <= frame_i;
      first_q <= beat_q == 0;
      last_q <= last;
      bytes_q <= last ? left[6:0] : 7'(BeatBytes);
      out_valid_o <= read_q;
    end
    if (moves && read_q) begin
      raw_rest_q <= raw_i[511:256];
      out_data_o <= data;
      out_bytes_o <= bytes_q;
      out_last_o <= last_q;
      out_listed_o <= 32'(frame_q.listed);
    end
    if (!rst_ni) begin
      beat_q <= '0;
      read_q <= 1'b0;
      out_valid_o <= 1'b0;
    end
  end

endmodule
