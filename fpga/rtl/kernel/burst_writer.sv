// Writes a stream to memory. A burst begins only when all its beats are at hand, so it never holds
// up the bus.
module burst_writer
  import sluice_pkg::*;
  import kernel_pkg::*;
(
    input  logic                 clk_i,
    input  logic                 rst_ni,
    input  logic                 start_i,     // while idle
    input  beat_address_t        address_i,
    input  logic                 flush_i,     // do not wait for the rest of a page
    output logic                 idle_o,      // memory has acknowledged everything
    output logic                 fault_o,
    input  beat_t                in_i,
    input  logic                 in_valid_i,
    output logic                 in_ready_o,
    output logic          [63:0] awaddr_o,
    output logic          [ 7:0] awlen_o,
    output logic                 awvalid_o,
    input  logic                 awready_i,
    output beat_t                wdata_o,
    output logic                 wlast_o,
    output logic                 wvalid_o,
    input  logic                 wready_i,
    input  logic          [ 1:0] bresp_i,
    input  logic                 bvalid_i
);

  localparam int Depth = 512;
  typedef logic [$clog2(Depth):0] count_t;

  beat_address_t next_q;
  count_t queued_q;  // beats that belong to no burst yet
  logic [4:0] unanswered_q;
  burst_t to_end, burst, burst_q, sending, sent_q;
  logic fills_page, begins, can_begin, is_sending, has_beat, sends;

  assign to_end = beats_to_page_end(next_q[5:0]);
  assign fills_page = queued_q >= count_t'(to_end);
  assign burst = fills_page ? to_end : burst_t'(queued_q);
  assign begins = !awvalid_o && can_begin && unanswered_q != '1 &&
      (fills_page || (flush_i && queued_q != 0));
  assign idle_o = queued_q == 0 && unanswered_q == 0;
  assign fault_o = bvalid_i && bresp_i != 0;
  assign awaddr_o = {next_q, 6'd0};
  assign awlen_o = 8'(burst_q) - 1'b1;
  assign wvalid_o = is_sending && has_beat;
  assign wlast_o = sent_q + 1'b1 == sending;
  assign sends = wvalid_o && wready_i;

  fifo #(
      .T(beat_t),
      .Depth(Depth)
  ) u_queue (
      .clk_i,
      .rst_ni,
      .in_i,
      .in_valid_i,
      .in_ready_o,
      .out_o(wdata_o),
      .out_valid_o(has_beat),
      .out_ready_i(sends)
  );

  // AXI forbids data to wait until its address has been accepted.
  slice #(
      .T(burst_t)
  ) u_bursts (
      .clk_i,
      .rst_ni,
      .in_i(burst),
      .in_valid_i(begins),
      .in_ready_o(can_begin),
      .out_o(sending),
      .out_valid_o(is_sending),
      .out_ready_i(sends && wlast_o)
  );

  always_ff @(posedge clk_i) begin
    if (begins) begin
      burst_q   <= burst;
      awvalid_o <= 1'b1;
    end
    if (awvalid_o && awready_i) begin
      next_q <= next_q + beat_address_t'(burst_q);
      awvalid_o <= 1'b0;
    end
    if (start_i) next_q <= address_i;
    if (sends) sent_q <= wlast_o ? '0 : sent_q + 1'b1;
    queued_q <= queued_q + count_t'(in_valid_i && in_ready_o) - (begins ? count_t'(burst) : '0);
    unanswered_q <= unanswered_q + 5'(begins) - 5'(bvalid_i);
    if (!rst_ni) {awvalid_o, sent_q, queued_q, unanswered_q} <= '0;
  end

endmodule
